"""Makes the 8-bit form of a trained model, which the CPU runtime computes in."""
