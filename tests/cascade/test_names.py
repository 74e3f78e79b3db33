"""A component's name, read as a claim about the word so far, against the component's value."""

import random
import re

import pytest

import synth
from synth.algebra.decisions import Loops
from synth.base.kinds import Predict, Prime
from synth.cascade.circuit import Circuit
from synth.cascade.names import token_set
from synth.cascade.towers.definite import definite_tower
from synth.cascade.towers.encode import encode
from synth.cascade.towers.holonomy import holonomy_tower
from synth.cascade.towers.minimise import minimise
from synth.cascade.towers.windows import windows_tower
from synth.language.prediction import machine_for
from synth.language.transducer import VERDICT
from tests.cascade.finding import shallowest_cascade
from tests.cascade.test_suffixes import by_suffixes

LIMITS = synth.Limits()


def as_pattern(spelled):
    powers = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda x: "{" + x[0] + "}", spelled.replace("·", "."))
    return powers.translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789"))


def states_in(text):
    spans = (part.split("–") for part in text.split(", "))
    return {state for span in spans for state in range(int(span[0]), int(span[-1]) + 1)}


def claim(name, dfa, word):
    """Return what a name says of a word, or None for a name that is not of a kind known here."""
    state = dfa.walk(dfa.alphabet.encode(word))
    factors = r"([a-z(|)·⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
    if found := re.fullmatch(f"the last letters are {factors}", name):
        return bool(re.search(as_pattern(found[1]) + "$", word))
    if found := re.fullmatch(f"the word so far is {factors}", name):
        return bool(re.fullmatch(as_pattern(found[1]), word))
    if found := re.fullmatch(r"previous letter is (\w(?: or \w)*)", name):
        return word[-1:] in found[1].split(" or ")
    if found := re.fullmatch(r"seen (\w+(?:, then \w+)*)", name):
        return bool(re.search(found[1].replace(", then ", ".*"), word))
    if found := re.fullmatch(r"the last of (\w(?:, \w)*) was (\w)", name):
        return [x for x in word if x in found[1].split(", ")][-1:] == [found[2]]
    if found := re.fullmatch(r"in (?:state (\d+) \(.*\)|a state of \{([\d–, ]+)\})", name):
        return state in states_in(found[1] or found[2])
    if found := re.fullmatch(r"has left or skipped state (\d+) \([^)]*\)", name):
        return not any(dfa.walk(dfa.alphabet.encode(word + x)) == int(found[1]) for x in ENDINGS)
    return None


ENDINGS = ["", "a", "ab", "aba", "b", "ba"]


def tower(build):
    return lambda dfa: encode(minimise(build(Loops(dfa), LIMITS)))


@pytest.mark.parametrize(
    ("pattern", "build"),
    [
        ("[abc]*(abca|bbc|c[ab]{6}c)[abc]*", lambda dfa: by_suffixes(dfa)[0]),
        ("abc|ab[ab]c|ca", lambda dfa: by_suffixes(dfa)[0]),
        ("[abc]*ab[abc]*ca[abc]*", lambda dfa: shallowest_cascade(dfa, "sliding+sharp")),
        ("[abc]*a[abc]*b[abc]*c[abc]*", lambda dfa: shallowest_cascade(dfa, "sharp")),
        ("[abc]*(aba|cb)", tower(definite_tower)),
        ("[abc]*a[abc]*b[abc]*a[abc]*", tower(windows_tower)),
        ("[abc]*ac*", tower(holonomy_tower)),
    ],
)
def test_names_say_what_the_components_hold(pattern, build):
    dfa, rng, checked = synth.to_dfa(pattern), random.Random(0), set()
    cascade = build(dfa)
    parts = [part for level in cascade.levels for part in level.components]
    for _ in range(60):
        word = "".join(rng.choices("abc", k=12))
        for end, value in enumerate(list(cascade.trace(dfa.alphabet.encode(word)))[1:]):
            for part in parts:
                if (said := claim(part.name, dfa, word[:end])) is not None:
                    assert value[part.id] == said, (part.name, word[:end])
                    checked.add(part.id)
    assert 2 * len(checked) >= len(parts), [part.name for part in parts]


@pytest.mark.parametrize("predict", [Predict.NEXT, Predict.STATE])
@pytest.mark.parametrize(("pattern", "build"), [("[ab]*abb", definite_tower), ("(a(ab)*b)*", holonomy_tower)])
def test_a_machine_that_is_numbered_unlike_the_dfa_names_no_state_by_number(pattern, build, predict):
    cascade = tower(build)(machine_for(synth.to_dfa(pattern), predict))
    names = [part.name for level in cascade.levels for part in level.components]
    assert any("after" in name for name in names)
    assert not [name for name in names if re.search(r"\d", name)]


def test_a_witness_for_a_moore_machine_speaks_of_its_outputs():
    toggle = synth.Transducer.moore(synth.to_dfa("a").alphabet, [[1], [0]], ["off", "on"])
    with pytest.raises(synth.InexpressibleError, match='ends with the output "on" for even n') as refusal:
        synth.compile(toggle, predict="labels", reuse=False)
    assert "the machine counts in a cycle" in str(refusal.value)


@pytest.mark.parametrize("shallow", [False, True])
def test_no_two_bits_share_a_name(shallow):
    cascade = synth.compile(r"[a-z0-9._-]+@[a-z0-9-]+\.[a-z]{2,}", shallow=shallow, reuse=False).cascade
    names = [part.name for level in cascade.levels for part in (*level.components, *level.counters)]
    assert len(set(names)) == len(names) > 3


def test_no_two_inputs_share_a_name_when_their_lists_are_cut_short():
    circuit = Circuit(synth.to_dfa("abcdefghijklmn").alphabet)
    latches = [circuit.component(Prime.U2, "x", circuit.input([2, 3, 4, 5, last])) for last in (6, 7)]
    both = circuit.gate("both", [tuple((latch, True) for latch in latches)])
    assert [wire.name for wire in circuit.finish(VERDICT, [both], "").inputs] == [
        f"this token is a or b or c or d or 1 more ({number} of 2)" for number in (1, 2)
    ]


def test_the_columns_of_the_next_token_name_letters_as_the_other_wires_do():
    cascade = synth.compile(r"[\w.]+(,\d)?[a-z]", predict="next", reuse=False).cascade
    names = {wire.name for wire in cascade.wires()}
    assert {"‘,’ can come next", "[A…] can come next"} <= names


def test_a_bit_that_means_the_sink_says_so():
    cascade = tower(holonomy_tower)(synth.to_dfa("(a(ab)*b)*"))
    assert cascade.levels[-1].components[0].name == "the word is in the sink: rejected, whatever follows"


def test_tokens_that_are_ruled_out_are_all_negated():
    alphabet = synth.to_dfa("abcdef").alphabet
    said = [token_set(alphabet, range(first, 8)) for first in (1, 2, 3)]
    assert said == ["is not bos", "is a letter", "is none of bos, eos, a"]
    assert token_set(alphabet, {1, *range(3, 8)}) == "is neither bos nor a"
