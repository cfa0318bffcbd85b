"""Writes a trained network as the files of a model folder: ONNX, weights and INT8."""
