"""Learns core/text/word_weights.txt from lesson_examples.txt: python benchmarks/lesson_weights.py

It is a logistic regression on single sentences. To mend a mistake, add a few examples of its kind and run this again.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from skillkeep.core.text.sentences import plain, sentences_of
from skillkeep.core.text.word_weights import TENTHS, WEIGHTS_FILE, signs_of

EXAMPLES = Path(__file__).with_name("lesson_examples.txt")
FEWEST_SENTENCES = 3
"""A sign that fewer sentences have gets no weight."""
ROUNDS = 40


def labelled_sentences() -> Iterator[tuple[set[str], bool]]:
    """Gives the signs of each sentence of the examples, and whether it is a lasting instruction."""
    for line in EXAMPLES.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            marked = re.findall(r"\[\[(.*?)\]\]", line)
            sentences = sentences_of(line.replace("[[", "").replace("]]", ""))
            for sentence in sentences:
                lasts = any(sentence in part or part in sentence for part in marked)
                yield signs_of(plain(sentence), len(sentences)), lasts


def learn(sentences: list[tuple[set[str], bool]]) -> dict[str, float]:
    """Takes a step of Newton's method for one weight at a time. Half the square of each weight is its penalty."""
    having: dict[str, list[int]] = defaultdict(list)
    for number, (signs, _) in enumerate(sentences):
        for sign in signs:
            having[sign].append(number)
    weights = {sign: 0.0 for sign in sorted(having) if len(having[sign]) >= FEWEST_SENTENCES}
    scores = [0.0] * len(sentences)
    for _ in range(ROUNDS):
        for sign, weight in weights.items():
            slope, curvature = weight, 1.0
            for number in having[sign]:
                chance = 1 / (1 + math.exp(-scores[number]))
                slope += chance - sentences[number][1]
                curvature += chance * (1 - chance)
            weights[sign] -= slope / curvature
            for number in having[sign]:
                scores[number] -= slope / curvature
    return weights


def main() -> None:
    weights = {sign: round(weight * TENTHS) for sign, weight in learn(list(labelled_sentences())).items()}
    lines = [f"{weight}\t{sign}\n" for sign, weight in weights.items() if weight]
    heading = "# Written by benchmarks/lesson_weights.py. Each line is a weight, a tab, and one or two words.\n"
    WEIGHTS_FILE.write_text(heading + "".join(lines), encoding="utf-8", newline="\n")
    print(f"Wrote {len(lines):,} weights to {WEIGHTS_FILE}.")


if __name__ == "__main__":
    main()
