"""Drawn films and studies whose true values are known. They show no patient."""
