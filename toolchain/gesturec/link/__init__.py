"""The serial protocol, and what a host does with a board through it."""
