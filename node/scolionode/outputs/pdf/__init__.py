"""The report as a PDF, to print or to put in a letter."""
