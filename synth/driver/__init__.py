"""Run a request: read its language, compile or verify a model for it, and store the result."""
