"""Speed and memory as ratios within one run. `python -m benchmarks` prints them with their targets.

A group is a module of this package with a function `rows()` that yields `measure.Row`s.
"""
