"""The exported tokenizer reads words as `synth run` does."""

import re

import pytest

import synth
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet
from synth.language.dfa import Dfa
from tests.export.loading import Loaded, compiled, load
from tests.models import random_model

SYMBOLS = ["open", "<eos>", "<unk>", "two words", " ", "x"]


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"\w+@\d", ["é語@٣", "a@1", "a@b", "a b@1", "\U0001d400@1", "\U0010ffff@1", "\0", ""]),
        (r" +\n\t?", [" \n", "  \n\t", "\n", " \n ", " ", " \r\n", ""]),
        (r"<eos>|<pad><unk>|a<bos>", ["<eos>", "<pad><unk>", "a<bos>", "<pad>", "<unk>", "a", ""]),
        (r"(?s).*\ud800", ["\ud800", "<eos> \ud800", "\ud801", "\U0010ffff\ud800"]),
        (r"a*", ["", "aa", "aAa", "a a", "a<pad>", "a<eos>", " a"]),
        (r"", ["", "a"]),
    ],
)
def test_verdicts_are_those_of_re_also_after_saving(tmp_path, pattern, words):
    wanted = [bool(re.fullmatch(pattern, word)) for word in words]
    loaded = Loaded(compiled(pattern), tmp_path)
    assert loaded.verdicts(words) == wanted
    assert [len(loaded.tokenizer.encode(word)) for word in words] == [len(word) + 2 for word in words]
    loaded.tokenizer.save_pretrained(tmp_path / "saved")
    loaded.model.save_pretrained(tmp_path / "saved")
    loaded.tokenizer, loaded.model = load(tmp_path / "saved")
    assert loaded.verdicts(words, padding_side="left") == wanted


def test_every_edge_of_a_large_class(tmp_path):
    model = compiled(r"\w\d\s").model
    edges = {
        edge + step for low, high, _ in model.alphabet.spans for edge in (low, high) for step in (-1, 0, 1)
    }
    text = "".join(map(chr, sorted(edges)))
    tokenizer = Loaded(model, tmp_path).tokenizer
    letters = map(model.alphabet.index, text)
    wanted = [tokenizer.unk_token_id if letter is None else FIRST_LETTER + letter for letter in letters]
    assert tokenizer(text).input_ids == [BOS, *wanted, EOS]


def test_symbols_of_several_characters(tmp_path):
    tokenizer = Loaded(random_model(0, alphabet=SYMBOLS), tmp_path).tokenizer
    unknown = tokenizer.unk_token_id
    assert unknown == FIRST_LETTER + len(SYMBOLS)
    text = f" open\t<eos>  <unk> x openx <bos> <pad> {tokenizer.eos_token}\n"
    assert tokenizer(text).input_ids == [BOS, 2, 3, 4, 7, *[unknown] * 4, EOS]
    assert tokenizer(SYMBOLS, is_split_into_words=True).input_ids == [BOS, 2, 3, 4, 5, 6, 7, EOS]
    assert tokenizer.encode(SYMBOLS, is_split_into_words=True) == [BOS, 2, 3, 4, 5, 6, 7, EOS]
    assert tokenizer.encode([], is_split_into_words=True) == [BOS, EOS]
    lists = tokenizer([[], ["two words"], ["x", ""]], is_split_into_words=True).input_ids
    assert lists == [[BOS, EOS], [BOS, 5, EOS], [BOS, 7, unknown, EOS]]


def test_spaced_words_get_the_verdicts_of_run(tmp_path):
    alternating = Dfa(Alphabet.of(["open", "close"]), [[1, 2], [2, 0], [2, 2]], [True, False, False])
    result = synth.compile(alternating, reuse=False)
    words = ["", "open close", " open  close ", "openclose", "open", "open close stop"]
    assert Loaded(result, tmp_path).verdicts(words) == synth.run(result, words) == [True] * 3 + [False] * 3


def test_decoding_gives_one_symbol_of_each_letter(tmp_path):
    tokenizer = Loaded(compiled(r"\d+ \."), tmp_path).tokenizer
    encoded = tokenizer("47 .", return_special_tokens_mask=True)
    assert tokenizer.decode(encoded.input_ids, skip_special_tokens=True) == "00 ."
    assert encoded.special_tokens_mask == [1, 0, 0, 0, 0, 1]


def test_a_pair_of_texts_is_refused(tmp_path):
    with pytest.raises(ValueError, match="one word, not a pair"):
        Loaded(random_model(0), tmp_path).tokenizer("a", "b")


@pytest.mark.parametrize(
    ("spec", "word"),
    [
        ({"regex": "[ \n]+x", "scratchpad": True}, r"␣ q1 \n q1 x q3"),
        ({"regex": "F(p & q)", "syntax": "ltl", "propositions": True}, "{} { q, p }"),
    ],
)
def test_spaces_and_sets_are_typed_as_for_run(tmp_path, spec, word):
    source = compiled(synth.LanguageSpec(**spec))
    loaded = Loaded(source, tmp_path)
    decoded = loaded.tokenizer.decode(loaded.tokenizer.encode(word), skip_special_tokens=True)
    assert loaded.verdicts([word, decoded]) == synth.run(source, [word, decoded]) == [True, True]
