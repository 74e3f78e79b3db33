"""The pictures of the DFA, the semigroup and the classes say what is true, and can be read."""

import random
import re
from itertools import combinations, pairwise, product

import pytest

import synth
from synth.algebra.classes import CLASSES
from synth.algebra.semigroup import syntactic_semigroup
from synth.language.alphabet import Alphabet
from synth.views import dfa_picture
from synth.views.classes import classes_picture, witness_words
from synth.views.egg_box import egg_box_picture
from synth.views.examples import shortest_words, telling_word
from synth.views.palette import GREEN, RED
from synth.views.words import letters_label, typed_word
from tests.languages import random_dfa
from tests.views.reading import along, language, points, shapes, texts

DRAWN = ["(ab)*", "[ab]*abb", "a*", "@tomita-3", "@tomita-5", "@modulo-5", "@from-end-3", "@from-end-4"]
DRAWN += ["@grid2d-3", "@all-three-letters", "@flip-flop", "@dyck2-3", "(cat|dog|cow)s?"]


def place(shape, x="x", y="y"):
    return complex(float(shape.get(x)), float(shape.get(y)))


def read_diagram(picture):
    """Return the states' centres, the accepting ones, and each arrow as (source, label, target, curve)."""
    words = {place(text) - 0.35j * float(text.get("font-size")): text for text in shapes(picture, "text")}
    rings = [place(circle, "cx", "cy") for circle in shapes(picture, "circle")]
    centres = {int(text.text): at for at, text in words.items() if text.get("font-size") == "14"}
    labels = {at: text.text for at, text in words.items() if text.get("font-family")}

    def state_at(point):
        return next((q for q, centre in centres.items() if abs(point - centre) < 19), None)

    paths, arrows = shapes(picture, "path"), []
    for head, line in zip(paths[::2], paths[1::2], strict=True):
        curve = along(line)
        label = min(labels, key=lambda at: min(abs(at - point) for point in curve))
        arrows.append((state_at(curve[0]), labels[label], state_at(points(head)[0]), curve))
    drawn = list(map(state_at, rings))
    return centres, {q for q in centres if drawn.count(q) == 2}, arrows


@pytest.mark.parametrize("name", DRAWN)
def test_the_diagram_read_back_is_the_dfa_and_nothing_is_in_the_way(name):
    dfa = language(name)
    picture = dfa_picture(dfa)
    centres, accepting, arrows = read_diagram(picture)
    assert [target for source, _, target, _ in arrows if source is None] == [0]
    assert accepting == {q for q in range(dfa.states) if dfa.accepting[q]}
    moves = {}
    for source, label, target, curve in arrows:
        for symbol in re.findall(r"[^\s,\[\]]|^[\[\]]$", label) if source is not None else ():
            moves[source, symbol] = target
        assert all(abs(p - at) > 18 for p in curve for q, at in centres.items() if q not in (source, target))
    expected = {(q, s): dfa.rows[q][dfa.alphabet.index(s)] for q in centres for s in dfa.alphabet.symbols}
    assert moves == {key: target for key, target in expected.items() if target in centres}
    for missing in set(range(dfa.states)) - set(centres):
        assert f"not drawn: state {missing}, the sink" in texts(picture)
        assert set(dfa.rows[missing]) == {missing} and not dfa.accepting[missing]
    assert all(abs(p - q) > 40 for p, q in combinations(centres.values(), 2))


def test_a_large_dfa_shows_its_start_and_counts_the_rest():
    picture = dfa_picture(language("@from-end-10"))
    assert {"…", "256", "512 accepting", "512 rejecting"} <= set(texts(picture))
    assert len(shapes(picture, "circle")) <= 12


@pytest.mark.parametrize("seed", range(6))
def test_a_tangled_dfa_stays_small(seed):
    rng = random.Random(seed)
    states, symbols = rng.choice([6, 12, 25]), "abcdefghijkl"
    table = [[rng.randrange(states) for _ in symbols] for _ in range(states)]
    picture = dfa_picture(synth.Dfa(Alphabet.of(symbols), table, [q % 2 for q in range(states)]))
    assert picture.width < 1500 and len(shapes(picture, "path")) < 100


@pytest.mark.parametrize(
    ("pattern", "labels"),
    [
        (r"\w+@\w+", {r"\w", "@"}),
        (r"\d+\.\d+", {r"\d", "‘.’"}),
        (r"[\w.]+@", {r"\w ∪ .", "@"}),
        (r"1[0-9]|[2-9]!", {"1", "[2-9]", "[0-9]", "!"}),
        (r"[^\W_]+!", {r"\w − _", "!"}),
        (r"[acegikmoqs]+,", {"[a…]", "‘,’"}),
    ],
)
def test_classes_of_symbols_have_short_labels(pattern, labels):
    assert {label for _, label, _, _ in read_diagram(dfa_picture(language(pattern)))[2]} == labels


def test_a_label_that_is_cut_short_says_so():
    assert letters_label(Alphabet.of([f"s{i}" for i in range(20)]), range(0, 20, 2)) == "s0, s2, s4, s6 +6"


@pytest.mark.parametrize("name", ["(ab)*", "@dyck-3", "@grid-4", "@tomita-3", "@five-runs"])
def test_the_egg_box_has_each_map_once_and_stars_the_idempotents(name):
    dfa = language(name)

    def action(word):
        return tuple(dfa.walk(dfa.alphabet.encode(word), q) for q in range(dfa.states))

    shortest = {}
    for word in (w for n in range(1, 7) for w in product(sorted(dfa.alphabet.symbols), repeat=n)):
        shortest.setdefault(action(word), "".join(word))
    picture = egg_box_picture(syntactic_semigroup(dfa))
    shown = [word for text in texts(picture) for word in text.split(", ")]
    assert sorted(shown) == sorted("∗" * (action(w + w) == x) + w for x, w in shortest.items())
    assert (RED.tint in {box.get("fill") for box in shapes(picture, "rect")}) == (name == "@tomita-3")


def test_d_classes_stand_in_their_order():
    picture = egg_box_picture(syntactic_semigroup(language("@all-three-letters")))
    boxes = shapes(picture, "g")[1::2]
    heights = {
        "".join(box.itertext()): float(box.get("transform").split(",")[1].rstrip(")")) for box in boxes
    }
    for upper, lower in product(heights, repeat=2):
        assert (heights[upper] < heights[lower]) == (len(upper) < len(lower))
    assert len(heights) == 7 and len(shapes(picture, "path")) == 9  # the edges of a cube, less one corner's


def test_a_large_semigroup_is_shown_by_the_shapes_of_its_classes():
    shown = texts(egg_box_picture(syntactic_semigroup(language("@from-end-10"))))
    assert {"1 × 1,024 (a corner)", "1,024 idempotents", "1 × 1", "1,022 classes"} <= set(shown)
    picture = egg_box_picture(syntactic_semigroup(language("@dyck-30")))
    assert f"18 of 31 shapes hold {sum(n * n for n in range(14, 32)):,} elements" in picture.caption


@pytest.mark.parametrize("name", ["ab", "[ab]*a", "a[ab]*", "(ab)*", "@dyck-2", "(aa)*", "@parity"])
def test_each_class_is_marked_by_its_verdict_below_those_that_include_it_and_witness_words_differ(name):
    dfa = language(name)
    analysis = synth.classify(dfa)
    verdicts = analysis.classes | analysis.other_classes
    drawn = {}
    for box in shapes(classes_picture(analysis), "g")[1::2]:
        mark, words = " ".join(box.itertext()).split(" ", 1)
        top = float(box.get("transform").split(",")[1].rstrip(")"))
        drawn[re.sub(r" \S+ attention$", "", words)] = mark, top, box[0][0].get("fill") == GREEN.strong
    assert len(drawn) == len(verdicts) + 1
    for key, inside in verdicts.items():
        mark, top, is_filled = drawn[CLASSES[key].name]
        assert mark == ("✓" if inside else "✗")
        assert all(drawn[CLASSES[larger].name][1] < top for larger in CLASSES[key].implies)
        assert is_filled == (inside and not any(verdicts[x] for x in verdicts if key in CLASSES[x].implies))
    for key, witness in analysis.witnesses.items():
        assert {dfa.accepts(word) for _, word in witness_words(dfa, key, witness)} == {True, False}


@pytest.mark.parametrize("pattern", ["(aaa)*", "(aaaa)*", "b(a{5})*aa", "((ab){7})*|c", "(a{600})*"])
def test_the_words_of_a_cycle_differ_for_any_period(pattern):
    dfa = language(pattern)
    pair = witness_words(dfa, "star_free", synth.classify(dfa).witnesses["star_free"])
    assert {bool(re.fullmatch(pattern, "".join(word))) for _, word in pair} == {True, False}


@pytest.mark.parametrize("name", ["@dyck-30", "@from-end-10"])
def test_the_example_beside_a_count_of_idempotents_is_one(name):
    dfa = language(name)
    shown = texts(egg_box_picture(syntactic_semigroup(dfa)))
    examples = [after for before, after in pairwise(shown) if re.match(r"[1-9][\d,]* idempotent", before)]
    assert examples and all(text.startswith("e.g. ∗") for text in examples)
    for text in examples:
        word = dfa.alphabet.encode(typed_word(dfa.alphabet, text.removeprefix("e.g. ∗")))
        assert all(dfa.walk(word * 2, q) == dfa.walk(word, q) for q in range(dfa.states))


def test_long_symbols_are_told_apart_on_edges():
    symbols = [
        "open_the_front_door_left",
        "open_the_front_door_right",
        *(f"{'x' * 30}{i}{'y' * 30}" for i in "12"),
    ]
    table = [[1, 1, 2, 3], [1, 0, 1, 1], [2, 2, 0, 2], [3, 3, 3, 0]]
    shown = " ".join(texts(dfa_picture(synth.Dfa(Alphabet.of(symbols), table, [True, False, False, False]))))
    assert symbols[0] in shown and symbols[1] in shown and len(set(re.findall(r"x+…y+#\d", shown))) == 2


@pytest.mark.parametrize("seed", range(12))
def test_the_examples_are_the_shortest_words(seed):
    dfa = random_dfa(random.Random(seed), ("any", "r_trivial", "star_free")[seed % 3])
    short = [word for n in range(6) for word in product(range(len(dfa.alphabet)), repeat=n)]
    for goal in (True, False):
        found = [word for word in shortest_words(dfa, goal, 6) if len(word) < 6]
        assert found == [word for word in short if dfa.accepting[dfa.walk(word)] == goal][:6]
    assert dfa.accepts(telling_word(dfa)) == dfa.accepting.any()
