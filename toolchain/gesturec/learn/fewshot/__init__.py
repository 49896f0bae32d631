"""Gestures from a few examples: pretrained encoders, and enrolment as prototypes."""
