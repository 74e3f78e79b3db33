"""A pass whose features stand for patterns ("seen ab, then c"), and need not be functions of the state.

A *factor* is a run of tokens, which may start with `bos`. A *chain* is a sequence of factors; a word
holds it when they end at strictly rising positions. Factors of up to k tokens take k − 1 levels of U1,
and chains of up to ℓ factors take ℓ levels of U2.
"""
