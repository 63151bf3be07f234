"""The bytes of the search index, and the arithmetic on them.

A term is a number of 40 bits. Its postings give each skill of a block, by slot, a weight of 6 bits. Few postings are
stored as 16 bits each, the slot and then the weight. Many are stored as one byte for every slot, and are summed as
long integers, a thousand skills in one addition: nearly numpy's speed, without its start-up time and memory.
"""

import struct
import sys
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

TERM_BITS = 40
SLOT_BITS, WEIGHT_BITS = 10, 6
BLOCK = 1 << SLOT_BITS
MAX_WEIGHT = (1 << WEIGHT_BITS) - 1
CODE_SHIFT = TERM_BITS - 16
"""A skill's sequence holds the first 16 bits of each of its terms, in order."""
USUAL_TERMS = 900
"""The length of an ordinary SKILL.md."""

_DENSE_FROM = 48
_HEAD, _LONE = struct.Struct("<Q5H"), struct.Struct("<Q6H")
_ONE = ord("1")
_EVEN_BYTES = int.from_bytes(b"\xff\0" * (BLOCK // 2), "little")
_DIGITS = [(b"0" * 2**bit + b"1" * 2**bit) * 2 ** (7 - bit) for bit in range(8)]
"""For each bit, the table that turns a byte into that bit's digit."""

Entries = Sequence[int]
"""The postings of one term. Each is `slot << WEIGHT_BITS | weight`."""

Columns = tuple[int, bytes, bytes, int, int, int]
"""A term, its postings in descriptions and in whole files, how many each are, and the latter's total weight."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Skills of one root and block, analysed."""

    terms: bytes
    """The postings as `join_terms` packs them. Objects would take ten times the memory, which a server never frees."""
    sequences: list[bytes]
    stems: set[str]
    unread: set[int]
    """The keys of the skills whose file was not what the catalogue says. They must be indexed again."""


def join_terms(in_about: Mapping[int, Entries], in_text: Mapping[int, Entries]) -> bytes:
    """Packs the postings of all terms into bytes. Every term of `in_about` must be in `in_text`."""
    parts: list[bytes] = []
    for term in sorted(in_text):
        described, entries = in_about.get(term, ()), in_text[term]
        if len(entries) == 1 and not described:
            # Half of any library's terms.
            parts.append(_LONE.pack(term, 0, 2, 0, 1, entries[0] & MAX_WEIGHT, entries[0]))
            continue
        about, (text, weight) = encode(described)[0] if described else b"", encode(entries)
        parts += _HEAD.pack(term, len(about), len(text), len(described), len(entries), weight), about, text
    return b"".join(parts)


def split_terms(data: bytes, offset: int = 0) -> Iterator[Columns]:
    """Unpacks what `join_terms` packed, in order, and adds `offset` to each term."""
    end = 0
    while end < len(data):
        term, about_size, text_size, in_about, in_text, weight = _HEAD.unpack_from(data, end)
        start = end + _HEAD.size
        middle = start + about_size
        end = middle + text_size
        yield term + offset, data[start:middle], data[middle:end], in_about, in_text, weight


def pack(numbers: Iterable[int]) -> bytes:
    """Packs numbers as 16 bits each, little-endian."""
    packed = array("H", numbers)
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.tobytes()


def unpack(data: bytes) -> "array[int]":
    numbers = array("H", data)
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers


def sequence_of(terms: Iterable[int]) -> bytes:
    wide = array("Q", terms)
    if sys.byteorder == "big":
        wide.byteswap()
    return array("H", wide.tobytes()[CODE_SHIFT // 8 :] + bytes(CODE_SHIFT // 8))[::4].tobytes() if wide else b""


def positions(terms: Sequence[int], sequences: Sequence[bytes]) -> dict[int, list[int]]:
    """For each term and sequence, a number whose set bits are where the term stands."""
    # Backwards, because the first digit of a number is its highest. The filler keeps an empty sequence a number.
    joined = b"".join([b"\0\0" + sequence[::-1] for sequence in sequences])
    highs, lows = joined[::2], joined[1::2]
    ends = accumulate((len(sequence) // 2 + 1 for sequence in sequences), initial=0)
    spans = [slice(start, end) for start, end in pairwise(ends)]
    found: dict[int, list[int]] = {}
    for first in range(0, len(terms), 8):
        group = terms[first : first + 8]
        by_high, by_low = bytearray(256), bytearray(256)
        for bit, term in enumerate(group):
            by_high[term >> CODE_SHIFT + 8] |= 1 << bit
            by_low[term >> CODE_SHIFT & 255] |= 1 << bit
        both = int.from_bytes(highs.translate(by_high)) & int.from_bytes(lows.translate(by_low))
        flags = both.to_bytes(len(highs))
        for bit, term in enumerate(group):
            digits = flags.translate(_DIGITS[bit])
            found[term] = [int(part, 2) if _ONE in (part := digits[span]) else 0 for span in spans]
    return found


def encode(entries: Entries) -> tuple[bytes, int]:
    """Returns the stored form of postings, and the sum of their weights."""
    if len(entries) < _DENSE_FROM:
        return pack(entries), sum([entry & MAX_WEIGHT for entry in entries])
    dense = bytearray(BLOCK)
    for entry in entries:
        dense[entry >> WEIGHT_BITS] = entry & MAX_WEIGHT
    return bytes(dense), sum(dense)


def _entries(data: bytes) -> Entries:
    if len(data) != BLOCK:
        return unpack(data)
    return [slot << WEIGHT_BITS | weight for slot, weight in enumerate(data) if weight]


def revise(data: bytes, dropped: Collection[int], added: bytes) -> tuple[bytes, int, int]:
    """Drops some slots from postings and adds others. Returns the stored form, its count and its total weight."""
    if len(data) != BLOCK:
        entries = [entry for entry in unpack(data) if entry >> WEIGHT_BITS not in dropped]
        entries += _entries(added)
        data, weight = encode(entries)
        return data, len(entries), weight
    dense = bytearray(data)
    for slot in dropped:
        dense[slot] = 0
    for entry in _entries(added):
        dense[entry >> WEIGHT_BITS] = entry & MAX_WEIGHT
    count = BLOCK - dense.count(0)
    return bytes(dense) if count else b"", count, sum(dense)


@lru_cache(maxsize=256)
def _scaled(level: int) -> bytes:
    """Returns a table that scales each weight to its share of `level`. Only zero becomes zero."""
    shares = [max(1, (weight * level + MAX_WEIGHT // 2) // MAX_WEIGHT) for weight in range(1, MAX_WEIGHT + 1)]
    return bytes([0, *shares]).ljust(256, b"\0")


def add_up(lists: Iterable[tuple[int, bytes, int]], blocks: int) -> list[int]:
    """The score of every slot of some blocks, numbered from 0.

    Each list is a block, its postings and the level, up to 255, that the greatest weight adds. The levels that one
    slot can gather must stay below 65,536.
    """
    totals, evens = [0] * blocks, [0] * blocks
    sparse: list[tuple[int, bytes, int]] = []
    for block, data, level in lists:
        if len(data) == BLOCK:
            number = int.from_bytes(data.translate(_scaled(level)), "little")
            totals[block] += number
            evens[block] += number & _EVEN_BYTES
        elif data:
            sparse.append((block, data, level))
    # In `evens` every other byte has room to carry. What is left of the total is the same for the odd bytes.
    lanes = array("H", bytes(2 * BLOCK * blocks))
    lanes[::2] = unpack(b"".join(even.to_bytes(BLOCK, "little") for even in evens))
    odds = ((total - even) >> 8 for total, even in zip(totals, evens, strict=True))
    lanes[1::2] = unpack(b"".join(odd.to_bytes(BLOCK, "little") for odd in odds))
    scores = lanes.tolist()
    for block, data, level in sparse:
        first, scaled = block * BLOCK, _scaled(level)
        for entry in unpack(data):
            scores[first + (entry >> WEIGHT_BITS)] += scaled[entry & MAX_WEIGHT]
    return scores
