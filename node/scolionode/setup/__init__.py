"""Getting started: the demo, a first configuration file, and the check of it."""
