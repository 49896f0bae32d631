"""Compilers, the cycle model, firmware images and the boards that run them."""
