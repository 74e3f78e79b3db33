"""A model as an ordinary transformer: a checkpoint of transformers' SmolLM3, with its tokenizer and card."""
