"""The pixels of the capture."""
