"""The training loop, with its losses and optimisers."""
