"""What a word that no skill has may have meant: a slip of one letter, the start of a word, or two words in one."""

from collections.abc import Callable
from string import ascii_lowercase

from ..store.db.database import Database
from ..store.tables.search import search_index

_SHORTEST_PREFIX, _SHORTEST_SLIP = 3, 5
_MOST_GUESSES = 4


async def guesses(db: Database, word: str, stem: Callable[[str], str]) -> list[str]:
    """Returns the stems, from the library's names and descriptions, that the word may have meant."""
    if len(word) < _SHORTEST_PREFIX or not word.isalpha():
        return []
    found = await search_index.stems_beginning(db, word, _MOST_GUESSES)
    if found or len(word) < _SHORTEST_SLIP:
        return found
    # The slip may be in the stem, or in an ending that then kept the stemmer from its work.
    slips = {stem(slip) for slip in _slips(word)}
    halves = [(stem(word[:cut]), stem(word[cut:])) for cut in range(3, len(word) - 1)]
    known = await search_index.known_stems(db, slips.union(*halves))
    if near := sorted(slips & known):
        return near[:_MOST_GUESSES]
    return next((list(pair) for pair in halves if known.issuperset(pair)), list[str]())


def _slips(word: str) -> set[str]:
    letters = set(ascii_lowercase if word.isascii() else word)
    found: set[str] = set()
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        found.update((head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]))
        for letter in letters:
            found.update((head + letter + tail, head + letter + tail[1:]))
    return found - {word}
