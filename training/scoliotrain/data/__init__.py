"""Labelled films, and the training samples made from them."""
