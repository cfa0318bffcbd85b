"""`scolionode longitudinal`: whether the first visit foretells how a curve changes."""
