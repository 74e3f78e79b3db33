"""The Model form, its folder, the gadgets that fill it, and the simulators."""
