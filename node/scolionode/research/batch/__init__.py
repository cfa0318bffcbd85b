"""What the commands for files share: `measure`, `report` and `agreement`."""
