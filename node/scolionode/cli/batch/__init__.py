"""The parts of `scolionode measure`."""
