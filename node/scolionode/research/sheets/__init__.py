"""Sheets as people save and type them."""
