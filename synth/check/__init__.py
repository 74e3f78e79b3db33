"""Evidence that a model accepts its language: simulation on chosen words, and a proof for all lengths."""
