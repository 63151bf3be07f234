import random
import re

from skillkeep.core.text.lazy_pattern import LazyPattern

ATOMS = ["a", "B", "ab ", "中", ".", r"\w", r"\x61", r"\(", r"\|", "[a|)]", "[^]a]"]


def random_pattern(rng, depth=2):
    def part():
        if depth and rng.random() < 0.3:
            atom = rng.choice(["(?:", "(", "(?!", "(?=", "(?i:"]) + random_pattern(rng, depth - 1) + ")"
        else:
            atom = rng.choice(ATOMS)
        return atom + rng.choice(["", "", "", "?", "*", "+", "{0,2}", "{2}", "*?"])

    return "|".join("".join(part() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 2)))


def test_it_finds_just_what_the_compiled_pattern_finds():
    rng = random.Random(0)
    for _ in range(100):
        source = random_pattern(rng)
        lazy = LazyPattern(source)
        for text in ("".join(rng.choices("aAb 中(|", k=rng.randint(0, 6))) for _ in range(20)):
            assert lazy.is_in(text) == bool(re.search(source, text, re.IGNORECASE)), (source, text)
