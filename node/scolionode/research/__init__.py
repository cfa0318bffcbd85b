"""Batches of files, their tables, and what a researcher asks of them."""
