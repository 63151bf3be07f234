"""Which skills are still needed by something else: memory, the settings, or a skill that stays."""

import os
import re
import string
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from anyio import to_thread

from ... import limits
from ...errors import SkillkeepError
from ...library.library import Library
from ...skills.links import links
from ...skills.names import leaf_of
from ...store.catalogue import fold
from ...store.files import own_files, read_bytes
from ...store.layout import BUNDLED, memory_files, memory_path
from ...store.records import Skill
from ...text.encoding import decode

_TO_SPACES = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_NOT_A_WORD = re.compile(r"[^\w\x00-\x7f]")
# A name of one ordinary word counts in a skill's text only where it is plainly used as a name.
_AS_A_NAME = (
    r"\b{0}[`'\"*]*\s+skill\b|\bskills?\b[\s:=(\[/`'\"*]+(?:named |called )?[`'\"*]*{0}|skill_view\W+(?:name\W+)?{0}"
    r"|\b(?:see|load|use|follow|open)\s+(?:also\s+)?`{0}`|\[\[{0}\]\]"
    r"|related[_-]skills\W[^\n]*?\b{0}|related[_-]skills:\s*\n(?:[ \t]*-[^\n]*\n)*?[ \t]*-\W*{0}"
)


class _Wanted:
    """The names and folders by which some skills can be referred to."""

    def __init__(self, skills: Sequence[Skill], former: Sequence[tuple[Skill, int]]) -> None:
        self._folders = {os.path.normpath(skill.directory): skill.key for skill in skills}
        self._by_word: dict[bytes, set[tuple[str, int]]] = defaultdict(set)
        for skill, key in [*((skill, skill.key) for skill in skills), *former]:
            ids = [skill.id, *skill.former_ids.splitlines()]
            for name in set(map(fold, [*ids, *map(leaf_of, ids), skill.name])):
                # A text is searched for a name only if it has the name's last word, which keeps a large library quick.
                self._by_word[(_split(_NOT_A_WORD.sub(" ", name)) or [b""])[-1]].add((name, key))

    def named_in(self, text: str) -> set[int]:
        """The keys of the skills that a short text names. Any whole word may be a name."""
        text = fold(text)
        return {key for name, key in self._occurring(text) if re.search(_pattern(name, True), text)}

    def referred_to(self, file: str, text: str) -> set[int]:
        """The keys of the skills that one Markdown file of a skill names or links to."""
        folded = fold(text)
        occurring = self._occurring(folded)
        found = {key for name, key in occurring if re.search(_pattern(name, False), folded)}
        # A link spells out the folder's name, unless it is percent-encoded.
        return found.union(self._linked_from(os.path.dirname(file), text) if occurring or "%" in text else ())

    def _occurring(self, text: str) -> list[tuple[str, int]]:
        words = self._by_word.keys() & _split(text if text.isascii() else _NOT_A_WORD.sub(" ", text))
        return [(name, key) for word in words for name, key in self._by_word[word] if name in text]

    def _linked_from(self, folder: str, text: str) -> Iterator[int]:
        for link in links(text):
            path = os.path.normpath(os.path.join(folder, link))
            while path not in self._folders and path != os.path.dirname(path):
                path = os.path.dirname(path)
            if path in self._folders:
                yield self._folders[path]


async def still_needed(library: Library, leaving: Sequence[Skill]) -> dict[int, str]:
    """Why each of these must stay, by key. Skills that only refer to one another can leave together."""
    if not leaving:
        return {}
    keys = {skill.key for skill in leaving}
    known = await library.skills(archived=True, hidden=True)
    absorbed = {skill.key: skill.absorbed_into for skill in known if skill.absorbed_into}
    former = [(skill, key) for skill in known if skill.key in absorbed and (key := _heir(skill.key, absorbed)) in keys]
    # The bundled skills' examples name skills that they know nothing of.
    live = [skill for skill in known if skill.state != "archived" and skill.root != BUNDLED]
    core = "\n".join(library.config.core)

    def find() -> dict[int, str]:
        wanted = _Wanted(leaving, former)
        needed = dict.fromkeys(wanted.named_in(core), "`core` in config.toml names it")
        for file in (memory_path(*each) for each in memory_files(library.projects.projects)):
            try:
                text = decode((library.home / file).read_bytes()).text
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                return dict.fromkeys(keys, f"{file} may name it, and cannot be read ({error.strerror})")
            needed |= dict.fromkeys(wanted.named_in(text), f"memory names it ({file})")
        staying = [skill for skill in live if skill.key not in keys or skill.key in needed]
        by_key = {skill.key: skill for skill in leaving}
        while staying and len(needed) < len(keys):
            skill = staying.pop()
            for key in set(_referred_to(skill, wanted)) - needed.keys():
                needed[key] = f"{skill.id} links to it"
                staying.append(by_key[key])
        return needed

    return await to_thread.run_sync(find, abandon_on_cancel=True)


def _referred_to(skill: Skill, wanted: _Wanted) -> Iterator[int]:
    for file, entry in own_files(skill.link or skill.directory):
        if file.lower().endswith(".md"):
            try:
                text = decode(read_bytes(entry.path, limits.SKILL_BYTES, file)).text
            except (SkillkeepError, OSError):
                continue
            yield from wanted.referred_to(f"{skill.directory}/{file}", text)


def _heir(key: int, absorbed: Mapping[int, int]) -> int:
    """Follows a skill's merges to the one that holds its text now. The steps are counted, in case they form a ring."""
    for _ in absorbed:
        if key not in absorbed:
            break
        key = absorbed[key]
    return key


def _split(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_TO_SPACES).split()


def _pattern(name: str, plain_words: bool) -> str:
    whole = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
    return _AS_A_NAME.format(whole) if name.isalpha() and not plain_words else whole
