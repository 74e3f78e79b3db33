"""Many languages on this machine."""
