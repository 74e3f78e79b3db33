"""The Cascade form, and the decompositions that produce it."""
