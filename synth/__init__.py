"""Compile a regular language to the proved weights of a transformer without position embeddings."""
