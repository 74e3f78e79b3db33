"""Short labels for letters and words, and the words that a report shows as examples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

import numpy as np

from synth.language.alphabet import Alphabet, Letter, show_symbol
from synth.language.dfa import Dfa
from synth.language.labels import short_name

_LONGEST_CLASS, _LONGEST_LABEL = 8, 18
_LISTED = 4
_QUOTED = frozenset(".,'`-_Σ")  # easily overlooked on a line, or taken for notation
_SUPERSCRIPT = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_TRACED_LENGTH = 8


def superscript(number: int) -> str:
    """Return a number as an exponent."""
    return str(number).translate(_SUPERSCRIPT)


def letter_label(alphabet: Alphabet, letter: int) -> str:
    """Return a letter's symbols, or `[a…]` for a class with `a` that takes too long to write out."""
    symbols = alphabet.letters[letter]
    return short_name(symbols, _LONGEST_CLASS) or f"[{show_symbol(symbols.example)}…]"


def letters_label(alphabet: Alphabet, letters: Collection[int]) -> str:
    """Return a set of letters: as a list, as one class, or by what it lacks of the alphabet Σ.

    >>> [letters_label(Alphabet.of("abcde"), letters) for letters in ([0, 2], [0, 1, 3, 4], range(5))]
    ['a, c', 'Σ − c', 'Σ']
    """

    def listed(chosen: list[int]) -> str:
        labels = [letter_label(alphabet, letter) for letter in chosen[:_LISTED]]
        more = f" +{len(chosen) - _LISTED}" if len(chosen) > _LISTED else ""
        return ", ".join(f"‘{label}’" if label in _QUOTED else label for label in labels) + more

    rest = sorted(set(range(len(alphabet))).difference(letters))
    plain = listed(sorted(letters))
    has_class = any(len(alphabet.letters[letter]) > 1 for letter in letters)
    if len(letters) == 1 or (len(plain) <= _LONGEST_CLASS and not has_class):
        return plain
    if not rest:
        return "Σ"
    joined = short_name(Letter.union([alphabet.letters[letter] for letter in letters]), _LONGEST_LABEL)
    lacking = f"Σ − {listed(rest)}" if len(rest) == 1 else f"Σ − {{{listed(rest)}}}"
    choices = [(joined or plain, not joined), (plain, len(letters) > _LISTED), (lacking, len(rest) > _LISTED)]
    # The shortest wins, but one that is complete before one that is cut short.
    return min(choices, key=lambda choice: (choice[1], len(choice[0])))[0]


def word_label(alphabet: Alphabet, symbols: Sequence[str], most: int = 40) -> str:
    """Return a word with its long runs as powers, cut in the middle past `most` pieces.

    >>> word_label(Alphabet.of("ab"), "abbbbbba"), word_label(Alphabet.of("ab"), "ab" * 9, 6)
    ('ab⁶a', 'aba…bab')
    """
    pieces: list[str] = []
    for symbol, run in groupby(symbols):
        length = len(list(run))
        pieces += [symbol + superscript(length)] if length > 4 else [symbol] * length
    if len(pieces) > most:
        pieces[most // 2 : -(most // 2)] = ["…"]
    return alphabet.show(pieces)


def spelled(alphabet: Alphabet, letters: Sequence[int], most: int = 40) -> str:
    """Return `word_label` for a word of letters."""
    return word_label(alphabet, alphabet.spell(letters), most)


def distances(dfa: Dfa, goal: bool = True) -> list[int | None]:
    """Return, for each state, the length of the shortest word that gets the verdict `goal` from it."""
    sources: list[list[int]] = [[] for _ in range(dfa.states)]
    for state, row in enumerate(dfa.rows):
        for target in set(row):
            sources[target].append(state)
    found = dict.fromkeys(np.flatnonzero(dfa.accepting == goal).tolist(), 0)
    queue = list(found)
    for state in queue:
        for source in sources[state]:
            if source not in found:
                found[source] = found[state] + 1
                queue.append(source)
    return [found.get(state) for state in range(dfa.states)]


def shortest_words(dfa: Dfa, goal: bool, most: int) -> Iterator[tuple[int, ...]]:
    """Yield up to `most` of the shortest words with the verdict `goal`, shortest first."""
    left = distances(dfa, goal)
    # A prefix is ranked by its shortest completion, so `most` of them are all that need be kept.
    waiting: list[tuple[int, tuple[int, ...], int]] = [] if left[0] is None else [(left[0], (), 0)]
    while waiting and most:
        _, word, state = waiting.pop(0)
        if left[state] == 0:
            most -= 1
            yield word
        steps = sorted((far, a) for a, q in enumerate(dfa.rows[state]) if (far := left[q]) is not None)
        waiting += [(len(word) + 1 + far, (*word, a), dfa.rows[state][a]) for far, a in steps[:most]]
        waiting = sorted(waiting)[:most]


def telling_word(dfa: Dfa) -> list[str]:
    """Return a short word that takes many different transitions, and is accepted if any word is.

    >>> from synth.language import read_pattern
    >>> "".join(telling_word(read_pattern("(a(ab)*b)*").dfa))
    'aabbaabb'
    """
    left, word, state = distances(dfa), list[int](), 0
    length = max(_TRACED_LENGTH, (left[0] or 0) + 2)
    taken, entered = Counter[tuple[int, int]](), Counter([0])
    while True:
        row, room, choices = dfa.rows[state], length - len(word), []
        for letter, target in enumerate(row):
            if (far := left[target]) is not None and far < room:
                # A loop comes first, since a state that has been left may not be seen again.
                visits = entered[target] if target != state else -1
                choices.append((taken[state, target], visits, word[-4:].count(letter), letter))
        if not choices:
            return dfa.alphabet.spell(word)
        word.append(min(choices)[-1])
        taken[state, row[word[-1]]] += 1
        state = row[word[-1]]
        entered[state] += 1
