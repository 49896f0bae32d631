"""The portable C of the firmware, shipped as package data."""
