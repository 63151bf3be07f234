"""Tells from a person's words alone whether they give a lasting instruction or correct the agent.

The prompt hook runs this on every prompt, so it imports little and compiles only the patterns that it reaches.
"""

import re
import zlib
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..errors import InvalidError
from .encoding import decode
from .lazy_pattern import LazyPattern
from .sentences import plain, sentences_of, tidy
from .word_weights import sounds_like_a_rule, weights_text

_SECTIONS = ("lasting", "rule", "hint", "task", "passing", "pointing", "correction", "personal", "project")
_SHORT_MESSAGE, _LINE_OR_TWO = 500, 160
_HEADING = re.compile(r"\[(<?[A-Za-z]+>?)\]")
_LIST_NAME = re.compile(r"(?<!\?P)<\w+>")
# Not \b: Chinese has no spaces, so it is only inside a word of letters that a cue must not start or end.
_EDGE = r"(?:(?<![a-zà-ɏа-я])|(?![a-zà-ɏа-я]))"


class Instruction(NamedTuple):
    text: str
    """The sentences that give it, as they were typed."""
    is_personal: bool
    """It is about the person rather than about a project."""


class Cues:
    def __init__(self) -> None:
        self._sections: dict[str, list[str]] = {name: [] for name in _SECTIONS}
        self._patterns: dict[str, list[LazyPattern]] = defaultdict(list)

    def add(self, text: str, check_as: Path | None = None) -> None:
        """Adds the cues of a file. With `check_as`, a line that is no pattern is an error that names that path."""
        section = "lasting"
        for number, line in enumerate(map(str.strip, text.splitlines()), 1):
            if heading := _HEADING.fullmatch(line):
                section = heading[1].lower()
                if section not in _SECTIONS and not _LIST_NAME.fullmatch(section):
                    cause = f"{check_as}, line {number}: there is no section [{section}]."
                    raise InvalidError(cause, f"The sections are {', '.join(_SECTIONS)}.")
            elif line and not line.startswith("#"):
                cue = _LIST_NAME.sub(self._list, tidy(line.replace("’", "'")))
                try:
                    if check_as and re.compile(f"(?:{cue})").match(""):
                        raise re.error("it matches any text")
                except re.error as error:
                    cause = f"{check_as}, line {number}: this is no phrase or regular expression ({error.msg})."
                    raise InvalidError(cause, "Put a backslash before a sign that is meant as it stands.") from error
                self._sections.setdefault(section, []).append(cue)
                self._patterns[section].append(LazyPattern(f"{_EDGE}(?:{cue}){_EDGE}"))

    @property
    def version(self) -> str:
        """A text that differs when the cues or the words' weights do."""
        return str(zlib.crc32(f"{self._sections}{weights_text()}".encode()))

    def instruction(self, message: str) -> Instruction | None:
        """Returns the lasting instruction that a message holds, if it holds one."""
        sentences = sentences_of(message)
        length = sum(map(len, sentences))
        found = [at for at, sentence in enumerate(sentences) if self._lasts(plain(sentence), length, len(sentences))]
        if not found:
            return None
        # "Remember that." is about the sentence before it, and "From now on:" about the one after.
        if len(found) == 1 and self._has("pointing", plain(sentences[at := found[0]])):
            found = range(at, at + 2) if at == 0 or sentences[at].endswith((":", "：")) else range(at - 1, at + 1)
        text = " ".join(sentences[at] for at in found if at < len(sentences))
        return Instruction(text, self._has("personal", plain(text)) and not self._has("project", plain(text)))

    def is_correction(self, message: str) -> bool:
        """Whether a message tells the agent that it got something wrong."""
        sentences = sentences_of(message)
        says_more_than_no = len(message.encode()) > 12
        return says_more_than_no and _is_short(sentences) and any(self._has("correction", plain(s)) for s in sentences)

    def _lasts(self, sentence: str, message_length: int, sentences_in_message: int) -> bool:
        """Whether a sentence is a lasting instruction. The longer its message, the stronger the cue that it needs."""

        def is_hinted() -> bool:
            has_hint = message_length <= _LINE_OR_TWO and self._has("hint", sentence)
            return (has_hint or sounds_like_a_rule(sentence, sentences_in_message)) and not self._has("task", sentence)

        is_instruction = self._has("lasting", sentence) or (
            message_length <= _SHORT_MESSAGE and (self._has("rule", sentence) or is_hinted())
        )
        return is_instruction and not self._has("passing", sentence)

    def _has(self, section: str, sentence: str) -> bool:
        return any(pattern.is_in(sentence) for pattern in self._patterns[section])

    def _list(self, name: re.Match[str]) -> str:
        words = self._sections.get(name[0].lower())
        return name[0] if words is None else f"(?:{'|'.join(words)})"


def shipped_cues() -> Cues:
    return _cues_with("", None)


def load_cues(path: Path) -> Cues:
    """Returns the cues that ship with Skillkeep and those of a person's file. A mistake in that is an error."""
    try:
        if path.stat().st_size > limits.CUES_BYTES:
            raise InvalidError(f"{path} is past the limit of {limits.CUES_BYTES // limits.KIB} KiB.", "Shorten it.")
        return _cues_with(decode(path.read_bytes()).text, path)
    except (FileNotFoundError, NotADirectoryError):
        return shipped_cues()
    except OSError as error:
        raise InvalidError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error


@lru_cache(maxsize=4)
def _cues_with(own: str, path: Path | None) -> Cues:
    cues = Cues()
    cues.add(Path(__file__).with_suffix(".txt").read_text(encoding="utf-8"))
    cues.add(own, check_as=path)
    return cues


def _is_short(sentences: list[str]) -> bool:
    return sum(map(len, sentences)) <= _SHORT_MESSAGE
