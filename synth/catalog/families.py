"""The automata of the families with a parameter. Their descriptions are in languages/families.toml."""

from __future__ import annotations

import math
import operator
import string
from bisect import bisect_left
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from synth.language.dfa import Dfa

BRACKETS = ("()", "[]", "{}", "<>", *(letter + letter.upper() for letter in string.ascii_lowercase))
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


@dataclass(frozen=True)
class RuleMachine:
    """An automaton given by rules. The state None is a rejecting sink, which the rules never see."""

    symbols: str
    start: Hashable
    step: Callable[[Any, str], Hashable]
    accepts: Callable[[Any], bool]

    def to_dfa(self) -> Dfa:
        """Return the minimal DFA."""
        from synth.language.alphabet import Alphabet
        from synth.language.dfa import Dfa
        from synth.language.exploration import explore

        states, rows = explore(self.start, lambda state: (self._next(state, x) for x in self.symbols))
        return Dfa(Alphabet.of(self.symbols), rows, [self._final(state) for state in states])

    def agrees_with(self, dfa: Dfa) -> bool:
        """Return whether the two accept the same words over `symbols`. Stops at the first difference."""
        letters = dfa.alphabet.encode(list(self.symbols))
        if letters is None:
            return False
        partner, states = {self.start: 0}, [self.start]
        for state in states:
            if self._final(state) != dfa.accepting[partner[state]]:
                return False
            for symbol, letter in zip(self.symbols, letters, strict=True):
                target, theirs = self._next(state, symbol), dfa.rows[partner[state]][letter]
                if target not in partner:
                    states.append(target)
                if partner.setdefault(target, theirs) != theirs:
                    return False
        return True

    def _next(self, state: Hashable, symbol: str) -> Hashable:
        return None if state is None else self.step(state, symbol)

    def _final(self, state: Hashable) -> bool:
        return state is not None and self.accepts(state)


@dataclass(frozen=True)
class Family:
    """The machine for each parameter, and its number of `states`, which grows with the parameter."""

    machine: Callable[[int], RuleMachine]
    states: Callable[[int], int]

    def parameter_with(self, states: int) -> int | None:
        """Return the parameter of the one member with this many states, if there is one."""
        parameter = bisect_left(range(states + 1), states, key=self.states)
        return parameter if self.states(parameter) == states else None


def _dyck(depth: int) -> RuleMachine:
    def step(level: int, symbol: str) -> int | None:
        level += 1 if symbol == "a" else -1
        return level if 0 <= level <= depth else None

    return RuleMachine("ab", 0, step, lambda level: level == 0)


def _bracketed(kinds: int) -> Family:
    """Return the family of the balanced words over this many kinds of bracket, by their greatest depth."""
    pairs = BRACKETS[:kinds]

    def machine(depth: int) -> RuleMachine:
        def step(stack: str, symbol: str) -> str | None:
            if any(symbol == pair[0] for pair in pairs):
                return stack + symbol if len(stack) < depth else None
            return stack[:-1] if stack[-1:] + symbol in pairs else None

        return RuleMachine("".join(sorted("".join(pairs))), "", step, lambda stack: not stack)

    return Family(machine, lambda depth: (_power(kinds, depth + 1) - 1) // (kinds - 1) + 1)


def _equations(modulus: int) -> RuleMachine:
    """A state is the value so far, and the operator that awaits its digit, if any."""
    digits = string.digits[:modulus]

    def step(state: tuple[int, str], symbol: str) -> tuple[int, str] | None:
        value, pending = state
        if symbol not in digits:
            return None if pending else (value, symbol)
        if pending == "=":
            return (0, "done") if int(symbol) == value else None
        return (_OPERATORS[pending](value, int(symbol)) % modulus, "") if pending in _OPERATORS else None

    return RuleMachine(f"*+-{digits}=", (0, "+"), step, lambda state: state[1] == "done")


def _expressions(modulus: int) -> RuleMachine:
    """A state is the sum of the finished terms, the product of the last one, and whether a digit is due."""
    digits = string.digits[:modulus]

    def step(state: tuple[int, int, bool], symbol: str) -> tuple[int, int, bool] | None:
        total, term, digit_due = state
        if digit_due != (symbol in digits):
            return None
        if digit_due:
            return total, term * int(symbol) % modulus, False
        if symbol == "*":
            return total, term, True
        return (total + term) % modulus, 1 if symbol == "+" else modulus - 1, True

    return RuleMachine(
        f"*+-{digits}", (0, 1, True), step, lambda x: not x[2] and (x[0] + x[1]) % modulus == 0
    )


def _from_end(k: int) -> RuleMachine:
    return RuleMachine("ab", "", lambda seen, x: (seen + x)[-k:].lstrip("b"), lambda seen: len(seen) == k)


def _from_start(k: int) -> RuleMachine:
    def step(read: int, symbol: str) -> int | None:
        return None if read == k - 1 and symbol != "a" else min(read + 1, k)

    return RuleMachine("ab", 0, step, lambda read: read == k)


def _subsequence(length: int) -> RuleMachine:
    return RuleMachine("ab", 0, lambda n, x: min(n + (x == "ab"[n % 2]), length), lambda n: n == length)


def _no_run(length: int) -> RuleMachine:
    def step(run: int, symbol: str) -> int | None:
        run = run + 1 if symbol == "a" else 0
        return run if run < length else None

    return RuleMachine("ab", 0, step, lambda run: True)


def _at_least(count: int) -> RuleMachine:
    return RuleMachine("ab", 0, lambda n, x: min(n + (x == "a"), count), lambda n: n == count)


def _modulo(period: int) -> RuleMachine:
    return RuleMachine("ab", 0, lambda n, x: (n + (x == "a")) % period, lambda n: n == 0)


def _blocks(count: int) -> RuleMachine:
    """A state is the number of blocks begun."""

    def step(begun: int, symbol: str) -> int | None:
        begun += symbol == "ab"[begun % 2]
        return begun if 0 < begun <= count else None

    return RuleMachine("ab", 0, step, lambda begun: begun == count)


def _word_problem(points: int, r: Callable[[int], int], s: Callable[[int], int]) -> RuleMachine:
    """A state is the product so far of the permutations r and s, with () for the identity."""

    def step(product: tuple[int, ...], symbol: str) -> tuple[int, ...]:
        product = tuple(map(r if symbol == "r" else s, product or range(points)))
        return () if product == tuple(range(points)) else product

    return RuleMachine("rs", (), step, lambda product: not product)


def _rotation(first: int, end: int) -> Callable[[int], int]:
    """Return the permutation that moves the points from `first` up to `end` in a cycle."""
    return lambda point: first + (point + 1 - first) % (end - first) if first <= point < end else point


def _cyclic(order: int) -> RuleMachine:
    return RuleMachine("er", 0, lambda turns, x: (turns + (x == "r")) % order, lambda turns: turns == 0)


def _dihedral(corners: int) -> RuleMachine:
    """A state is where the corner 0 has gone, and the direction in which the others follow it."""

    def step(state: tuple[int, int], symbol: str) -> tuple[int, int]:
        corner, direction = state
        return ((corner + 1) % corners, direction) if symbol == "r" else (-corner % corners, -direction)

    return RuleMachine("rs", (0, 1), step, lambda state: state == (0, 1))


def _grid(side: int, *axes: str) -> RuleMachine:
    """Each axis is two symbols: a step down it, and a step up."""

    def step(cell: tuple[int, ...], symbol: str) -> tuple[int, ...]:
        moved = (at + (symbol == axis[1]) - (symbol == axis[0]) for at, axis in zip(cell, axes, strict=True))
        return tuple(min(max(at, 0), side - 1) for at in moved)

    return RuleMachine("".join(sorted("".join(axes))), (0,) * len(axes), step, lambda at: min(at) == side - 1)


def _power(base: int, exponent: int) -> int:
    """Stop growing far past any limit, so that a huge parameter costs nothing to refuse."""
    return base ** min(exponent, 100)


def _factorial(number: int) -> int:
    return math.factorial(min(number, 100))


FAMILIES = {
    "dyck": Family(_dyck, lambda n: n + 2),
    **{f"dyck{kinds}": _bracketed(kinds) for kinds in range(2, len(BRACKETS) + 1)},
    "from-end": Family(_from_end, lambda n: _power(2, n)),
    "from-start": Family(_from_start, lambda n: n + 2),
    "subsequence": Family(_subsequence, lambda n: n + 1),
    "no-run": Family(_no_run, lambda n: n + 1),
    "at-least": Family(_at_least, lambda n: n + 1),
    "modulo": Family(_modulo, lambda n: n),
    "alternating-blocks": Family(_blocks, lambda n: n + 2),
    "cyclic": Family(_cyclic, lambda n: n),
    "dihedral": Family(_dihedral, lambda n: 2 * n),
    "symmetric": Family(lambda n: _word_problem(n, _rotation(0, n), _rotation(0, 2)), _factorial),
    "alternating": Family(
        lambda n: _word_problem(n, _rotation(1 - n % 2, n), _rotation(0, 3)), lambda n: _factorial(n) // 2
    ),
    "modular-arithmetic": Family(_equations, lambda n: 5 * n),
    "modular-expression": Family(_expressions, lambda n: 2 * n * n + 1),
    "grid": Family(lambda n: _grid(n, "lr"), lambda n: n),
    "grid2d": Family(lambda n: _grid(n, "lr", "du"), lambda n: n * n),
}
