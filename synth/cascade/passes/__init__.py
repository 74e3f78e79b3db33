"""Passes that find a cascade level by level, from one shared partition of the machine's states.

The search leaves out the sinks, so that a move into one may do anything to the components. It keeps a
partition of the other states into *blocks*: what the levels so far can tell apart. An *event* is a block
with a letter, which is all that the next level's controls can see. A *feature* gives each state a number
that events can keep up to date: a bit that each event keeps or makes constant, or a count to which each
event adds a constant. A level takes the features that any pass finds to split a block, and a floor of a
tower narrows the blocks that are left. A pass whose features are no function of the state, such as a clock
or a pattern, first *unfolds* the machine, so that they are functions of its nodes.

The partition starts with a block for each phase. When every block is one node, a latch for "the word is in a
sink" ends the cascade.

A feature is needed only until the word leaves the blocks that it splits for good. So it has a *domain*, which
holds those blocks and all that lead to them, and afterwards its component holds junk that nothing reads.
"""
