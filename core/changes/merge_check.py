"""The check that a merge loses nothing: the target carries every support file, code block and link of its source."""

import os
import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from .. import limits
from ..errors import InvalidError, SkillkeepError
from ..skills.document import read_skill
from ..skills.links import code_blocks, links, mentioned_files, prose_lines
from ..skills.names import leaf_of
from ..store.files import is_main, is_within, read_bytes
from ..store.journal.draft import Draft
from ..store.layout import ARCHIVE, HOME
from ..store.records import Skill
from ..text.credentials import mask
from ..text.encoding import decode, is_binary, with_line_feeds

_URL = re.compile(r"\b(?:[a-z][a-z0-9+.-]{1,20}://|mailto:)[^\s<>\"'`)\]]+", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_LIST_MARK = re.compile(r"^[\s>]*\d{1,3}[.)]\s")
_OUTWARD = re.compile(r"(?<![\w.])(?:\.\./)+[\w./-]*\w")
_LIST_ITEM = re.compile(r" {0,3}(?:[-*+]|\d{1,9}[.)])\s")
_LOSSES_SHOWN = 20


@dataclass(frozen=True)
class Contents:
    """A skill's files by their paths. `folder` is where it lies while it is live."""

    id: str
    folder: str
    files: Mapping[str, bytes]

    @property
    def leaf_name(self) -> str:
        return leaf_of(self.id)

    @cached_property
    def main(self) -> str:
        return next((file for file in self.files if is_main(file)), "SKILL.md")

    @cached_property
    def texts(self) -> dict[str, str]:
        return {file: with_line_feeds(decode(data).text) for file, data in self.files.items() if not is_binary(data)}

    @cached_property
    def body(self) -> str:
        return read_skill(self.files[self.main], self.leaf_name).body

    @property
    def support(self) -> list[str]:
        return [file for file in self.files if file != self.main]

    def holds(self, path: str) -> bool:
        return path == "." or path in self.files or any(file.startswith(path + "/") for file in self.files)

    def place(self, file: str, link: str) -> str:
        """Where a link in one of its files leads: relative to the skill if it stays inside, else absolute."""
        path = os.path.normpath(os.path.join(self.folder, posixpath.dirname(file), link))
        return os.path.relpath(path, self.folder).replace(os.sep, "/") if is_within(path, self.folder) else path

    def resolves(self, file: str, link: str) -> bool:
        # Authors also write a support file's links from the skill's top, and agents follow them.
        places = {self.place(file, link), self.place(self.main, link)}
        return any(os.path.exists(place) if os.path.isabs(place) else self.holds(place) for place in places)

    def linked(self) -> Iterator[tuple[str, str]]:
        """Each Markdown file, with each relative link in it."""
        for file, text in self.texts.items():
            if file.lower().endswith(".md"):
                yield from ((file, link) for link in links(text))


def contents(draft: Draft, skill: Skill) -> Contents:
    files = {file: data for file in draft.files(skill) if (data := draft.read(skill, file)) is not None}
    return Contents(skill.id, _live_folder(draft, skill), files)


def check_merge(draft: Draft, source: Skill, target: Skill) -> list[str]:
    """Refuses a merge that would lose something. Warns of each path that it breaks, and each line that it drops."""
    old, new = contents(draft, source), contents(draft, target)
    joining = [other for other in draft.after.values() if other.absorbed_into == target.key]
    if lost := losses(old, new, [_live_folder(draft, other) for other in joining]):
        more = [f"{len(lost) - _LOSSES_SHOWN} more"] if len(lost) > _LOSSES_SHOWN else []
        raise InvalidError(
            f"Merging {source.id} into {target.id} would lose something, so nothing was changed:\n"
            + "".join(f"- {mask(loss)}\n" for loss in lost[:_LOSSES_SHOWN] + more),
            f"Put these right in {target.id}, before or together with the delete.",
        )
    broken = [
        f"{other.id} refers to {mask(path)}, which goes to the archive with {source.id}. Point it at {target.id}."
        for other, path in paths_into(draft, source)[:_LOSSES_SHOWN]
    ]
    broken += [
        f"{target.id} names {path}, which it holds under another path. Put that path in its place."
        for path in mentioned_files(new.body)
        if path in old.files and not new.holds(path)
    ]
    return broken + [f"Not carried from {source.id}: {mask(line)}" for line in dropped_prose(old, new)]


def paths_into(draft: Draft, source: Skill) -> list[tuple[Skill, str]]:
    """The relative paths in live skills' SKILL.md that lead into its folder. Its name will redirect; they will not."""
    folder = _live_folder(draft, source)
    found: list[tuple[Skill, str]] = []
    for skill in (draft.catalogue.served | draft.after).values():
        if skill.root == ARCHIVE:
            continue
        if skill.key in draft.after:
            paths = _outward(draft.read(skill, skill.main) or b"")
        else:
            paths = _outward_on_disk(f"{skill.directory}/{skill.main}", skill.digest)
        found += [(skill, p) for p in paths if is_within(os.path.normpath(f"{skill.directory}/{p}"), folder)]
    return found


def losses(source: Contents, target: Contents, joining: Sequence[str] = ()) -> list[str]:
    """Each thing that stands in the way of the merge. `joining` holds the folders of the target's other sources."""
    homes = {file: home for file in source.support if (home := _carried_as(source, file, target))}
    moved = {file: home for file, home in homes.items() if file != home}
    return [
        *(f"the file {file} is not in {target.id}, or differs there" for file in source.support if file not in homes),
        *(f"this code block is not in {target.id}: {_start(block)}" for block in lost_blocks(source, target, moved)),
        *(f"the link to {link} is not in {target.id}" for link in lost_links(source, target, moved, joining)),
        *_broken_links(source, target, homes),
    ]


def _carried_as(source: Contents, file: str, target: Contents) -> str | None:
    """The target's file that holds this one: the same bytes, or for text every line, unbroken and in order."""
    others = sorted(target.files, key=lambda other: other != file)
    if same := next((other for other in others if target.files[other] == source.files[file]), None):
        return same
    if file not in source.texts or not source.texts[file].strip():
        return None
    lines = _trimmed(source.texts[file])
    # A script pasted into prose can no longer be run, so only a file of the same kind can hold another.
    kind = posixpath.splitext(file)[1].lower()
    alike = [other for other in others if other in target.texts and posixpath.splitext(other)[1].lower() == kind]
    return next((other for other in alike if lines in _trimmed(target.texts[other])), None)


def lost_blocks(source: Contents, target: Contents, moved: Mapping[str, str]) -> list[str]:
    """The source's code blocks that the target lacks. `moved` gives the new path of each file that has one."""
    held = [block.split("\n") for text in target.texts.values() for block in _blocks(text)]
    held += [_code(target.texts[file]).split("\n") for file in target.support if file in target.texts]
    return [
        block
        for block in _blocks(source.body)
        if block and not any(_has_lines(lines, form) for form in {block, with_paths(block, moved)} for lines in held)
    ]


def lost_links(source: Contents, target: Contents, moved: Mapping[str, str], joining: Sequence[str] = ()) -> list[str]:
    urls = {url for text in target.texts.values() for url in _urls(text)}
    lost = [url for url in _urls(source.body) if url not in urls]
    reached = {target.place(file, link) for file, link in target.linked()}
    for link in links(source.body):
        place = source.place(source.main, link)
        needless = moved.get(place, place) in (".", source.main, target.main)
        needless = needless or any(is_within(place, folder) for folder in (target.folder, *joining))
        if not needless and source.resolves(source.main, link) and moved.get(place, place) not in reached:
            lost.append(link)
    return lost


def dropped_prose(source: Contents, target: Contents) -> list[str]:
    """The lines of the source's SKILL.md whose words the target does not have in that order."""
    kept = " ".join(_words(text) for text in target.texts.values())
    document = read_skill(source.files[source.main], source.leaf_name)
    lines = [f"description: {document.description}"] if _words(document.description) not in kept else []
    fields = read_skill(target.files[target.main], target.leaf_name).frontmatter
    lines += [
        f"{key}: {value!s:.200}"
        for key, value in document.frontmatter.items()
        if key not in ("name", "description") and fields.get(key) != value
    ]
    lines += [line.strip() for _, line in prose_lines(document.body) if _words(line) not in kept]
    return list(dict.fromkeys(lines))


def share_kept(source: Contents, target: Contents) -> float:
    """How many of the distinct words of the source's instructions the target has, from 0 to 1."""
    words = set(_words(source.body).split())
    kept = {word for text in target.texts.values() for word in _words(text).split()}
    return len(words & kept) / len(words) if words else 1


def with_paths(text: str, moved: Mapping[str, str]) -> str:
    """The text with the new path of each file that moved."""
    if not moved:
        return text
    paths = "|".join(map(re.escape, sorted(moved, key=len, reverse=True)))
    start = r"(?:(?<![\w/.-])|(?<=\./)(?<!\.\./)|(?<=_SKILL_DIR\}/))"
    return re.sub(rf"{start}(?:{paths})(?![\w/-]|\.\w)", lambda match: moved[match[0]], text)


def _broken_links(source: Contents, target: Contents, homes: Mapping[str, str]) -> Iterator[str]:
    # Templates and quoted documents are full of links that never led anywhere, so a support file's link must
    # resolve only if it did before.
    worked = {(homes.get(file), link) for file, link in source.linked() if source.resolves(file, link)}
    for file, link in target.linked():
        if is_within(target.place(file, link), source.folder):
            yield f"{file} links to {link}, which goes to the archive with {source.id}"
        elif (file == target.main or (file, link) in worked) and not target.resolves(file, link):
            yield f"{file} links to {link}, which does not exist in {target.id}"


def _live_folder(draft: Draft, skill: Skill) -> str:
    return os.path.normpath(draft.home / HOME / skill.id)


@lru_cache(maxsize=2**15)
def _outward_on_disk(path: str, digest: str) -> tuple[str, ...]:
    """Gives `_outward` of a file. A merge is checked several times, so `digest` lets each version be read once."""
    try:
        return _outward(read_bytes(path, limits.SKILL_MD_BYTES, path))
    except (OSError, SkillkeepError):
        return ()


def _outward(data: bytes) -> tuple[str, ...]:
    """The links and plain paths in a text that start with `../`. A command may run another skill's script."""
    if "../" not in (text := decode(data).text):
        return ()
    linked = [link for link in links(text) if link.startswith("../")]
    return (*linked, *(p for p in dict.fromkeys(_OUTWARD.findall(text)) if not any(k.startswith(p) for k in linked)))


def _blocks(text: str) -> list[str]:
    """A text's fenced and indented code blocks. Under a list item, indentation is taken for more of the item."""
    indented: list[list[str]] = []
    in_list, in_block, after_blank = False, False, True
    for _, line in prose_lines(text):
        if not line.strip():
            after_blank = True
            continue
        if not line.startswith(("    ", "\t")):
            in_list = bool(_LIST_ITEM.match(line)) or (in_list and (not after_blank or line[0] == " "))
            in_block = False
        elif in_block:
            indented[-1].append(line)
        elif after_blank and not in_list:
            indented.append([line])
            in_block = True
        after_blank = False
    return [_code(block) for block in (*code_blocks(text), *map("\n".join, indented))]


def _urls(text: str) -> list[str]:
    return list(dict.fromkeys(url.rstrip(".,;:!?*_") for url in _URL.findall(text)))


def _words(text: str) -> str:
    """A text's words, each between spaces, so that wrapping, numbering and emphasis do not count."""
    words = [word for line in text.split("\n") for word in _WORD.findall(_LIST_MARK.sub("", line).casefold())]
    return f" {' '.join(words)} " if words else ""


def _trimmed(text: str) -> str:
    return "\n" + "".join(line.rstrip() + "\n" for line in text.split("\n") if line.strip())


def _code(block: str) -> str:
    return textwrap.dedent(_trimmed(block)).strip("\n")


def _has_lines(lines: Sequence[str], block: str) -> bool:
    """Whether the block stands among the lines, at any depth of indentation."""
    wanted = block.split("\n")
    first = wanted[0].strip()
    starts = (at for at, line in enumerate(lines) if line.strip() == first)
    return any(textwrap.dedent("\n".join(lines[at : at + len(wanted)])) == block for at in starts)


def _start(block: str) -> str:
    first, _, rest = block.partition("\n")
    return f"`{first[:100]}`{' …' if rest or len(first) > 100 else ''}"
