"""The job of `run`: `stages` has its steps in order, and the other modules do them."""
