"""What labels alone do not show of a model: its stability, its refusals, and the calibration of its doubts."""
