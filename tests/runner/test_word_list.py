"""What reading a list of words costs. Its layouts are tested through `synth run`."""

import tracemalloc

from synth.language.alphabet import Alphabet
from synth.language.word_lists.word_list import WordList


def test_a_long_word_is_read_without_a_list_of_its_letters():
    text = "ab" * 200_000
    tracemalloc.start()
    words = [x.word for batch in WordList(text, Alphabet.of("ab")).batches() for x in batch]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert words == [text] and peak < 2 * len(text)
