"""The parts of `scolionode agreement`, which compares the model with a site's own readings."""
