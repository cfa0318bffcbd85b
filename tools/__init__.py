"""Development scripts. They are not in the wheel."""
