"""Where the paths in a skill's text lead now: to its own files, to the copies of shared ones, or to another skill."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from .. import limits
from ..errors import SkillkeepError
from ..skills.names import leaf_of
from ..skills.paths import (
    FOLDER_VARIABLE,
    Mention,
    is_markdown,
    landing,
    mentions,
    readings,
    rewritten,
    skill_folders_in,
)
from ..store.catalogue import Catalogue
from ..store.files import PLUGIN_MARKS, is_skipped, is_within, read_bytes, served_files
from ..store.layout import ARCHIVE
from ..store.records import Skill
from ..text.encoding import decode
from .callers.audience import Audience

# Most texts have no path that could have moved, and this finds that out quickly.
_SIGNS = re.compile(r"\.\./|skill[\w.-]*[/\\]|/scripts/|_DIR\}|\{baseDir\}|PLUGIN_ROOT|\{extensionPath\}")


class Neighbours:
    """With an audience, no path leads to a skill that it may not open."""

    def __init__(self, catalogue: Catalogue, skill: Skill, audience: Audience | None = None) -> None:
        self._catalogue, self._skill, self._audience = catalogue, skill, audience
        self.folder = os.path.normpath(skill.directory)

    def find(self, mention: Mention, file: str) -> str | None:
        """The absolute path of the file or folder that a mention in one of the skill's files means."""
        for place, path in self._candidates(mention, file):
            if not is_skipped(path.lstrip("./") if path.startswith("..") else path):
                found = os.path.normpath(os.path.join(place, path))
                if os.path.exists(found) and self._may_lead_to(found):
                    return found
        return None

    def holder(self, path: str) -> tuple[Skill, str] | None:
        """The innermost skill that holds what `find` gave, and the path within that skill."""
        real = os.path.realpath(path)
        for skill in self._catalogue.holding(real):
            if is_within(real, folder := self._catalogue.real_path(skill)) and not skill.problem:
                return skill, os.path.relpath(real, folder).replace(os.sep, "/")
        return None

    def pointed_to(self, asked: str) -> tuple[Skill, str] | None:
        """The skill and file that a reader means by a path from this skill's text. Any other path leads nowhere."""
        asked = asked.replace("\\", "/").partition("#")[0]
        for file, mention in self._mentions():
            as_written = {mention.written, mention.path, next(readings(mention, file, ()), "")}
            for start in (each.rstrip("/") for each in as_written):
                # A text that names a folder means the files in it too.
                rest = asked[len(start) + 1 :]
                is_meant = f"{asked}/".startswith(f"{start}/") and leaf_of(start).strip(".") and ".." not in rest
                found = self.find(mention, file) if is_meant or asked == start else None
                if found and (held := self.holder(os.path.join(found, *rest.split("/")))):
                    return held[0], held[0].main if held[1] == "." else held[1]
        return None

    def moved(self, text: str, file: str) -> dict[str, str]:
        """Each path of a text that would not work as it is written, and the one that does."""
        found: dict[str, str] = {}
        self.filled(text, file, found)
        return found

    def filled(self, text: str, file: str, changes: dict[str, str] | None = None) -> str:
        """The text with the paths that work on this machine. `changes` gains each, under the way it was written."""
        changes = {} if changes is None else changes

        def new_path(mention: Mention) -> str | None:
            if path := self._working_path(mention, file):
                changes[mention.written] = path
            return path

        if not _SIGNS.search(text):
            return text
        text = rewritten(text, new_path)
        return FOLDER_VARIABLE.sub(lambda match: changes.setdefault(match[0], str(self._skill.path)), text)

    def unfilled(self, given: str, text: str) -> str:
        """Puts the paths back as SKILL.md has them, in what an agent copied from a view of that `text`."""
        changes = self.moved(text, self._skill.main)
        for written, path in sorted(changes.items(), key=lambda pair: -len(pair[1])):
            if path not in text:
                given = re.sub(re.escape(path) + r"(?![\w-])", written.replace("\\", r"\\"), given)
        return given

    def _working_path(self, mention: Mention, file: str) -> str | None:
        if mention.start in ("own", "file"):
            beside = posixpath.dirname(file) if mention.start == "file" else ""
            if not mention.leads_up or os.path.exists(os.path.join(self.folder, beside, mention.path)):
                return None
        if (found := self.find(mention, file)) is None:
            return None
        if mention.start == "file" and is_within(found, self.folder):
            return os.path.relpath(found, self.folder).replace(os.sep, "/")
        # A text that only names a skill's old folder tells how to install or remove it there.
        is_named_only = mention.start == "old" and not mention.is_entered and os.path.isfile(f"{found}/SKILL.md")
        return None if is_named_only or found == mention.written else found

    def _candidates(self, mention: Mention, file: str) -> Iterator[tuple[str, str]]:
        """The folders to look in, each with the path to look for."""
        skill = self._skill
        names = {skill.leaf_name, skill.name, *map(leaf_of, skill.former_ids.splitlines())}
        paths = list(readings(mention, file, names))
        for path in paths:
            yield self.folder, landing(path)
            if path.startswith("..") and mention.start != "old":
                yield self._catalogue.real_path(skill) if skill.link else self.folder, path
        plain = re.sub(r"^(\.\./?)+", "", posixpath.normpath(mention.path))
        if mention.start == "root":
            yield from ((folder, plain) for folder in self._plugin)
        # Ids leave out the folders named `skills`, and a skill may be moved. So a neighbour is also known by its name.
        parts = plain.split("/")
        steps = [(part, "/".join(parts[at + 1 :]) or ".") for at, part in enumerate(parts)]
        if mention.start != "file" or mention.leads_up or mention.is_link:
            for name, rest in skill_folders_in(mention.path) if mention.start == "old" else steps:
                yield from ((other.directory, rest) for other in self._named(name))
        if mention.start == "root" or mention.leads_up:
            outer = self._catalogue.holding(self._catalogue.real_path(skill))
            yield from ((other.directory, plain) for other in outer if mention.start == "root" or other != skill)

    def _named(self, name: str) -> list[Skill]:
        """The live skills of a name, the nearest first."""
        named = [
            skill for skill in self._catalogue.named(name) + self._catalogue.formerly(name) if skill.root != ARCHIVE
        ]
        near = [
            skill for skill in named if skill.root == self._skill.root and not _in_other_project(skill, self._skill)
        ]
        return sorted(near, key=lambda skill: -_shared_depth(skill, self._skill))

    def _may_lead_to(self, path: str) -> bool:
        if self._audience is None or is_within(path, self.folder):
            return True
        held = self.holder(path)
        return held is None or self._audience.reaches(held[0])

    @cached_property
    def _plugin(self) -> list[str]:
        """The plugin that a skill still lies in, because it is served from there or linked."""
        if self._skill.in_home and not self._skill.link:
            return []
        for folder in map(str, Path(self._catalogue.real_path(self._skill)).parents):
            if any(os.path.exists(os.path.join(folder, mark)) for mark in PLUGIN_MARKS):
                return [folder]
        return []

    def _mentions(self) -> Iterator[tuple[str, Mention]]:
        for file in filter(is_markdown, served_files(self._skill)[: limits.SKILL_FILES]):
            with suppress(OSError, SkillkeepError):
                data = read_bytes(f"{self.folder}/{file}", limits.SKILL_MD_BYTES, file)
                yield from ((file, mention) for mention in mentions(decode(data).text))


def _shared_depth(one: Skill, other: Skill) -> int:
    return len(PurePosixPath(posixpath.commonpath([one.id, other.id])).parts)


def _in_other_project(other: Skill, skill: Skill) -> bool:
    return other.id.startswith("@") and other.id.partition("/")[0] != skill.id.partition("/")[0]
