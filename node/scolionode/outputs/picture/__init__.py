"""The pixels of the picture."""
