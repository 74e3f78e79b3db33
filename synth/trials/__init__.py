"""The untrusted work around the proof: certificates for the checker, and tests of a model on chosen words."""
