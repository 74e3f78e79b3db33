"""From a formula to its minimal DFA: products for its outermost connectives, progression below them.

Each product is minimised before the next, so a long list of constraints costs about what its DFA does.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence

import numpy as np

from synth.language.alphabet import Alphabet, Letter
from synth.language.budget import Budget
from synth.language.dfa import Dfa, budgeted_dfa, product
from synth.language.formulas.form import FUTURE, PAST, TRUE, Formula, Node, Operator
from synth.language.formulas.progression import Progression, Truth
from synth.language.minimisation import row_classes
from synth.language.operations import reversal
from synth.language.patterns.expression import room_to_recurse

_CONNECTIVES = {Operator.AND: operator.and_, Operator.IFF: operator.eq}
_MIRROR = {Operator.NEXT: Operator.PREVIOUS, Operator.UNTIL: Operator.SINCE}
_MIRROR |= {past: future for future, past in _MIRROR.items()}
_FEW_STATES = 1000


def formula_dfa(
    formula: Formula, symbols: Sequence[Letter], truth: Truth, budget: Budget, *, at_last: bool
) -> Dfa:
    """Return the nonempty words at whose first position, or `at_last` position, the formula holds.

    `symbols` are disjoint sets of symbols, and `truth` says at which of them each atom holds.
    """
    temporal = formula.containing(FUTURE | PAST)

    def translate(literal: int) -> Dfa:
        """Return a DFA that is right on every word but perhaps the empty one."""
        node = formula.nodes[abs(literal)]
        if node.operator in _CONNECTIVES and abs(literal) in temporal:
            left, right = node.operands
            dfa = product(translate(left), translate(right), _CONNECTIVES[node.operator], budget)
            return dfa if literal > 0 else dfa.complement()
        nodes = {TRUE: formula.nodes[TRUE], **dict(formula.below(literal))}
        own = {node.atom: truth[node.atom] for node in nodes.values() if node.operator is Operator.ATOM}
        return _progress(nodes, literal, at_last, *_coarsened(symbols, own), budget)

    with room_to_recurse(len(formula.nodes) // 2):
        dfa = translate(formula.root)
    if dfa.accepting[0]:  # a copy of the start state that rejects takes its place
        rows = np.vstack([dfa.delta[:1], dfa.delta]) + 1
        dfa = budgeted_dfa(dfa.alphabet, rows, [False, *dfa.accepting], budget)
    return dfa


def _progress(
    nodes: Mapping[int, Node], literal: int, at_last: bool, alphabet: Alphabet, truth: Truth, budget: Budget
) -> Dfa:
    """Return the DFA by progression, from whichever end of the word takes few states.

    Past operators can remember far more than matters: `Y a | Y Y a | …` keeps every one of the last letters.
    Its mirror image owes only one `a`, and reversing that DFA gives the minimal one at once.
    """
    forwards = Progression(*_at_first(nodes, literal, at_last), alphabet, truth, budget)
    if any(node.operator in PAST for node in nodes.values()) and not forwards.ends_within(_FEW_STATES):
        mirrored = {n: x._replace(operator=_MIRROR.get(x.operator, x.operator)) for n, x in nodes.items()}
        backwards = Progression(*_at_first(mirrored, literal, not at_last), alphabet, truth, budget)
        if backwards.ends_within(_FEW_STATES):
            return reversal(backwards.dfa(), budget)
    return forwards.dfa()


def _at_first(nodes: Mapping[int, Node], literal: int, at_last: bool) -> tuple[Mapping[int, Node], int]:
    """Return what must hold at the first position: with `at_last`, `F (literal & !X true)`."""
    if not at_last:
        return nodes, literal
    top = abs(literal)
    added = {
        top + 1: Node(Operator.NEXT, (TRUE,)),
        top + 2: Node(Operator.AND, (literal, -(top + 1))),
        top + 3: Node(Operator.UNTIL, (TRUE, top + 2)),
    }
    return {**nodes, **added}, top + 3


def _coarsened(symbols: Sequence[Letter], truth: Truth) -> tuple[Alphabet, Truth]:
    """Return the letters that these atoms tell apart, and where the atoms hold among them."""
    letter_of = row_classes(np.column_stack([np.zeros(len(symbols), bool), *truth.values()]))
    groups: dict[int, list[Letter]] = {}
    for letter, members in zip(letter_of.tolist(), symbols, strict=True):
        groups.setdefault(letter, []).append(members)
    first = np.unique(letter_of, return_index=True)[1]
    alphabet = Alphabet(tuple(map(Letter.union, groups.values())))
    return alphabet, {atom: holds[first] for atom, holds in truth.items()}
