"""What `scolionode bench` measures, and the trials behind the choice of runtime."""
