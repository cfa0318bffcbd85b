"""Pure functions of landmarks: curves, angles and lengths, and the report of one film that holds them."""
