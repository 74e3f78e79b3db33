"""A cascade on the heads of an ordinary transformer, SmolLM3. docs/stock.md derives the constructions.

Cascade ─lower→ Program ─lay_out→ Checkpoint
"""
