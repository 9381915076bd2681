"""Training and measurement. The only package that needs PyTorch (the `lab` extra)."""
