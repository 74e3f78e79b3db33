"""The transformer in PyTorch: the code that goes into an exported folder, file for file, and is trained.

It runs where nope-synth is not installed, so it imports only PyTorch, transformers and, in the form
`from .module import name` that transformers follows, itself. `layers` and what it imports need no
transformers, so that training does without it.
"""
