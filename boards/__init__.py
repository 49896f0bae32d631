"""One folder a board, shipped as package data."""
