"""The CSV files of `measure`, `report` and `export`."""
