"""Patterns and automaton files, to the canonical minimal DFA."""
