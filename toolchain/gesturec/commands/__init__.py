"""The Python function behind each command; `gesturec` exports them all."""
