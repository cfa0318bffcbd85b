"""Asking a PACS what it holds, and for copies: C-FIND, C-MOVE and C-GET."""
