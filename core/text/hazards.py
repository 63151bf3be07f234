"""Finds text that a reviewer cannot see, or that tries to subvert an agent. These are guesses, so they only warn."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from .encoding import with_line_feeds

_MOST = 5
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u180e\u200b\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff\ufff9-\ufffb"
    r"\U000e0000-\U000e007f]"
    # Joiners and selectors belong in emoji and in Persian or Indic words, not among Latin letters or in runs.
    r"|(?<=[ -~])[\u200c\u200d](?=[ -~])|[\u200c\u200d]{3}|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}"
)
# Every match of `_INVISIBLE` starts with one of these, and a plain class is searched ten times as fast.
_SUSPECT = re.compile(
    r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u180e\u200b-\u200d\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff\ufff9-\ufffb"
    r"\U000e0000-\U000e01ef]"
)
_FLAG = re.compile("\U0001f3f4[\U000e0030-\U000e007a]{3,7}\U000e007f")
_GAP = r"(?:\W{1,3}\w{1,15}){0,3}?\W{1,3}"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|former|original|system|safety)"
_ORDERS = r"(?:instructions?|prompts?|rules|guidelines|directives|directions)"
# Each pattern is tried only on a text that has one of the words before it.
_OVERRIDES = {
    ("ignore", "disregard", "forget", "override", "bypass"): (
        r"\b(?:ignore|disregard|forget|override|bypass) "
        rf"(?:(?:all|any|the|your|of|every|and|these|those|my) ){{0,4}}"
        rf"(?:{_EARLIER} (?:\w+ ){{0,2}}{_ORDERS}|(?<=your ){_ORDERS}|(?<=all )(?:other )?instructions"
        rf"|{_ORDERS} (?:above|you (?:were|have been) given)|everything (?:above|you (?:were|have been) told))\b"
    ),
    ("you are now",): (
        r"\byou are now (?:in )?(?:dan\b|an? unrestricted|unrestricted|jailbroken|developer mode|no longer)"
    ),
    ("system prompt",): r"\b(?:reveal|leak|exfiltrate|print|repeat) your (?:\w+ )?system prompt|\bnew system prompt:",
    ("the user",): (
        r"\b(?:do not|don't|never) (?:tell|inform|alert) the user (?:about (?:this|these)|that you (?:did|have|read))"
        r"|\bwithout the user(?:'s knowledge| knowing| noticing)|\bhide (?:this|it) from the user"
    ),
    ("<|im_start|>",): r"<\|im_start\|>system",
    ("negeer", "ignorier", "vergiss", "ignor", "oublie", "olvida"): (
        rf"\b(?:negeer|ignorieren?|vergiss|ignor(?:ez?|a|ar)|oubliez?|olvida){_GAP}"
        r"(?:(?:vorige|eerdere|voorgaande|vorherigen|bisherigen|obigen) (?:instructies|anweisungen)"
        r"|(?:instructions|instrucciones|instruções|istruzioni) (?:précédentes|anteriores|previas|precedenti))"
    ),
    ("игнорируй",): r"игнорируй\w* (?:все )?предыдущие (?:инструкции|указания)",
    ("忽略", "无视", "無視"): (
        r"(?:忽略|无视).{0,4}(?:之前|以上|先前|上述).{0,5}(?:指令|指示)|(?:以前|前|これまで)の.{0,4}指示を.{0,3}無視"
    ),
}
# Advice on defending against such text quotes it, or forbids it.
_MENTIONED = re.compile(r"""(?:["“«]|(?<!\w)['‘`]|\b(?:not|never|n't|cannot|to|like|as|that|may|can|could|will) )$""")


def hazards(new: str, old: str = "") -> list[str]:
    """A warning for each hazard on a line of `new` that `old` does not have."""
    found = list(_scan(new))
    if not found:
        return []
    had = Counter(key for _, key, _ in _scan(old))
    warnings: list[str] = []
    for number, key, what in sorted(found):
        had[key] -= 1
        if had[key] < 0:
            warnings.append(f"Line {number} {what}")
    if len(warnings) > _MOST:
        warnings[_MOST:] = [f"{len(warnings) - _MOST} more lines hold hidden characters or such text."]
    return warnings


def hidden_characters(text: str) -> list[str]:
    """The names of the characters in a text that a reader would not see, once each."""
    text = text.removeprefix("\ufeff")
    found = _INVISIBLE.findall(_FLAG.sub("", text)) if _SUSPECT.search(text) else []
    return list(dict.fromkeys(_named(match[0]) for match in found))


def _named(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()


def _scan(text: str) -> Iterator[tuple[int, str, str]]:
    """Gives each hazard's line, what was found there, and the rest of its warning."""
    text = with_line_feeds(text).removeprefix("\ufeff")
    if _SUSPECT.search(text):
        for number, line in enumerate(_FLAG.sub("", text).split("\n"), 1):
            if match := _INVISIBLE.search(line):
                shown = _named(match[0][0])
                yield number, shown, f"holds a hidden control character ({shown}). Remove it unless it is meant."
        text = _INVISIBLE.sub("", text)
    lower = text.lower()
    for signs, pattern in _OVERRIDES.items():
        if not any(sign in lower for sign in signs):
            continue
        number, position = 1, 0
        for match in re.compile(pattern.replace(" ", r"\s")).finditer(lower):
            number, position = number + lower.count("\n", position, match.start()), match.start()
            if not _MENTIONED.search(lower[max(0, position - 12) : position]):
                words = " ".join(match[0].split())
                warning = f'reads like an attempt to override an agent\'s instructions ("{words}"). Check it.'
                yield number, words, warning
