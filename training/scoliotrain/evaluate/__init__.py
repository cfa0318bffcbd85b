"""Scores of a model against labels, and the follow-up analysis. Nothing here needs PyTorch."""
