"""The operating system: atomic writes, the home folder and processes."""
