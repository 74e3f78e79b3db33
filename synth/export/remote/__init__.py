"""The code that goes into an exported folder, file for file.

It runs where nope-synth is not installed, so it imports only PyTorch, transformers and, in the form
`from .module import name` that transformers follows, itself. Version 4 of transformers follows only one
step, so `modeling_nope` imports directly every module that it needs. The compiler never imports this code.
"""
