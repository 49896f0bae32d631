"""Training with PyTorch. `spaces` describes the networks without importing it."""
