"""One file for each measurement of a film. Every `Definition` in this folder is measured and shown."""
