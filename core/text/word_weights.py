"""Tells a rule that no cue marks, such as "Every bug fix gets a regression test", by the weights of its words.

benchmarks/lesson_weights.py learns the weights from examples, and writes word_weights.txt.
"""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

WEIGHTS_FILE = Path(__file__).with_suffix(".txt")
TENTHS = 10
"""A weight is stored as a whole number of tenths of the log-odds that it adds."""

# Nearly every prompt is no rule, so a sentence needs odds of over four to one.
_RULE_FROM = 1.5 * TENTHS
_MOST_SENTENCES = 4
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?|\d+|\S")


def sounds_like_a_rule(sentence: str, sentences_in_message: int) -> bool:
    weights = _weights()
    return sum(int(weights.get(sign, 0)) for sign in signs_of(sentence, sentences_in_message)) > _RULE_FROM


def signs_of(sentence: str, sentences_in_message: int) -> set[str]:
    """Returns the words of a sentence, each pair of neighbours, and the size of its message.

    A Chinese character or a punctuation mark is a word, every number is 0, and ^ and $ stand for the two ends.
    """
    words = ["0" if word.isdigit() else word for word in _WORD.findall(sentence.lower())]
    pairs = (f"{first} {second}" for first, second in pairwise(["^", *words, "$"]))
    return {*words, *pairs, f"sentences={min(sentences_in_message, _MOST_SENTENCES)}"}


@cache
def weights_text() -> str:
    return WEIGHTS_FILE.read_text(encoding="utf-8")


@cache
def _weights() -> dict[str, str]:
    """Maps each sign to its weight. A hook needs few of them, so they stay text until they are used."""
    _heading, _, table = weights_text().partition("\n")
    fields = table.replace("\n", "\t").split("\t")
    return dict(zip(fields[1::2], fields[::2], strict=False))
