"""The stock tokenizer gives every text its right verdict."""

import re

import pytest

import synth
from synth.export import export_model
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa
from tests.export.machines import compiled
from tests.export.stock.loading import Stock, transformers

TEXTS = ["", " ", "a", "a ", " a", "a\n", "\r\n", "é", "e\u0301", "漢字_9", "😀", "\x00", "a٣", "a-b", "a  b"]
TEXTS += ["<eos>", "a<eos>", "<bos>a", "<pad>", "a<unk>", "\U0010ffff", "\x1c", "ª", "a ."]


@pytest.mark.parametrize(
    "pattern", [r"\w+", r"(?s).a?", r"[^a]*a \.?", r"\S*\s\d?", r"[<>a-z]*>", r"a?\r?\n?"]
)
def test_verdicts_are_those_of_re(tmp_path, pattern):
    stock, wanted = Stock(compiled(pattern), tmp_path), [bool(re.fullmatch(pattern, text)) for text in TEXTS]
    for side in ("left", "right"):
        assert stock.verdicts(TEXTS, padding_side=side) == wanted


def test_every_character_of_a_large_alphabet_has_a_token_of_its_letter(tmp_path):
    export_model(compiled(r"\w\d\W"), tmp_path, stock=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    text = "".join(map(chr, [*range(0x2100), *range(0x2100, 0xD800, 7), *range(0xE000, 0x110000, 101)]))
    read = tokenizer.decode(tokenizer(text).input_ids, skip_special_tokens=True)
    assert len(tokenizer) < 200 and read[:128] == text[:128] and len(read) == len(text)
    for letter in (r"\w", r"\d"):
        assert [x.start() for x in re.finditer(letter, read)] == [
            x.start() for x in re.finditer(letter, text)
        ]


def test_up_to_4096_symbols_each_has_a_token(tmp_path):
    stock = Stock(compiled("[\u4e00-\u5dff]+", predict="next"), tmp_path)
    assert set(map(chr, range(0x4E00, 0x5E00))) < set(stock.tokenizer.get_vocab())
    chances = stock.logits(["一"])[0].double().softmax(-1)
    assert (chances > 1e-9).sum(-1).tolist() == [4096, 4097] and chances[1][chances[1] < 1e-9].sum() < 1e-9


def test_symbols_of_several_characters(tmp_path):
    symbols = ["open", "op", "<eos>", "{p,q}", "a", "turn left", " "]
    # The words that end in an even-numbered symbol.
    dfa = Dfa(Alphabet.of(symbols), [[1 - i % 2 for i in range(len(symbols))]] * 2, [False, True])
    stock = Stock(synth.compile(dfa, reuse=False), tmp_path)
    typed = [
        "",
        "open",
        "op",
        " op\topen\n",
        "op\x1ca",
        "opena",
        "a <eos>",
        "a <<eos>>",
        "<bos> a",
        "a <pad>",
        "␣ ␣ a",
        "a ␣",
        "a turn␣left",
        "a \ufdd0 \ufdd1",
        "\ufdd0a",
    ]
    assert stock.verdicts(typed) == [dfa.accepts(word) for word in typed]
    listed = [["a", x] for x in symbols] + [[x, "a"] for x in (*symbols, "turn", "<<eos>>")] + [[]]
    assert stock.verdicts(listed, is_split_into_words=True) == [dfa.accepts(word) for word in listed]
    assert stock.tokenizer.decode(stock.tokenizer("op  {p,q} a").input_ids[1:-1]) == " op {p,q} a"
    assert stock.tokenizer.decode(stock.tokenizer("␣ ␣ turn␣left").input_ids[1:-1]) == " ␣ ␣ turn␣left"


@pytest.mark.parametrize("pattern", [r"[a-z ]+\.", "a."])
def test_a_scratchpad_mixes_characters_with_the_names_of_states(tmp_path, pattern):
    source, plain = compiled(synth.LanguageSpec(regex=pattern, scratchpad=True)), synth.to_dfa(pattern)

    def run(word):
        state = 0
        for symbol in word:
            yield from (symbol, f"q{(state := plain.rows[state][plain.alphabet.index(symbol)])}")

    words, stock = ["a.", "a ", "a .", "."], Stock(source, tmp_path)
    wanted = [bool(re.fullmatch(pattern, word)) for word in words]
    assert stock.verdicts([list(run(word)) for word in words], is_split_into_words=True) == wanted
    assert stock.verdicts([" ".join(run(word)).replace("   ", " \\x20 ") for word in words]) == wanted


def test_a_saved_tokenizer_reads_the_same(tmp_path):
    stock = Stock(compiled(r"[\w<>]+"), tmp_path / "stock")
    stock.tokenizer.save_pretrained(tmp_path / "saved")
    assert transformers.AutoTokenizer.from_pretrained(tmp_path / "saved")(TEXTS) == stock.tokenizer(TEXTS)


def test_a_letter_that_no_text_can_hold_is_refused(tmp_path):
    with pytest.raises(synth.InputError, match="surrogates"):
        export_model(compiled("a\ud800"), tmp_path, stock=True)
