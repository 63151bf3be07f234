"""Keeps a skill's links alive in an export, where skills lie side by side and no variable is filled in."""

import os
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import quote

from ..errors import SkillkeepError
from ..library.neighbours import Neighbours
from ..library.view import read_file
from ..skills.paths import SHARED, Mention, is_markdown, mentions, rewritten
from ..store.catalogue import Catalogue
from ..store.files import is_main, is_within
from ..store.records import Skill
from ..text.encoding import decode, is_binary
from .packages import File


class ExportLinks:
    """Mends the Markdown of one skill's copy. `folders` gives each exported skill's folder, by its key."""

    def __init__(self, catalogue: Catalogue, skill: Skill, folders: Mapping[int, str], exact: bool) -> None:
        self._catalogue, self._skill, self._folders, self._exact = catalogue, skill, folders, exact
        self._own = Neighbours(catalogue, skill)
        self._names: set[str] = set()
        self._borrowed: dict[str, File] = {}
        self.dead: dict[str, None] = {}
        """The links that work in the library, and will not in the export."""

    def mended(self, files: dict[str, File]) -> dict[str, File]:
        """The files with new links, and with copies of what they need from skills that are not exported."""
        result, self._names = dict(files), set(files)
        for name, file in files.items():
            if is_markdown(name) and not is_binary(file.data):
                decoded = decode(file.data)
                text = self._mended_text(name, decoded.text)
                if text != decoded.text and not self._exact and decoded.holds(text):
                    result[name] = File(decoded.encode(text), file.mode)
        return result | self._borrowed

    def _mended_text(self, name: str, text: str) -> str:
        # The text may be an inner skill's, whose paths start at that skill's folder.
        owner, file = self._own.holder(f"{self._own.folder}/{name}") or (self._skill, name)
        neighbours = Neighbours(self._catalogue, owner)
        beside = posixpath.dirname(f"{self._folders[self._skill.key]}/{name}")

        linked = {mention.path for mention in mentions(text) if mention.is_link}

        def new_path(mention: Mention) -> str | None:
            mention = mention._replace(is_link=mention.path.removeprefix("./") in linked)
            is_local = not mention.is_pointer or (mention.start == "own" and not mention.leads_up)
            if is_local or not mention.path.strip("./") or (found := neighbours.find(mention, file)) is None:
                return None
            if mention.start == "old" and not mention.is_entered and os.path.isfile(f"{found}/SKILL.md"):
                return None
            if (place := self._place_of(found)) is None:
                self.dead[mention.written] = None
                return None
            if mention.start == "file" or mention.is_link:
                is_right = posixpath.normpath(posixpath.join(beside, mention.path)) == place
                return None if is_right else quote(posixpath.relpath(place, beside))
            # A command's path starts at the skill's folder, as the Agent Skills format has it.
            return posixpath.relpath(place, beside if is_main(file) else self._folders[self._skill.key])

        return rewritten(text, new_path)

    def _place_of(self, path: str) -> str | None:
        """Where a file of the library lies in the export, if it can be there."""
        top = self._folders[self._skill.key]
        inside = (
            os.path.relpath(path, self._own.folder).replace(os.sep, "/") if is_within(path, self._own.folder) else ""
        )
        if inside == "." or inside in self._names or any(name.startswith(f"{inside}/") for name in self._names):
            return posixpath.normpath(f"{top}/{inside}")
        if (held := self._own.holder(path)) is None:
            return None
        skill, file = held
        if skill.key in self._folders:
            return posixpath.normpath(f"{self._folders[skill.key]}/{'SKILL.md' if is_main(file) else file}")
        if not (self._exact or is_main(file) or os.path.isdir(path)):
            with suppress(SkillkeepError):
                name = f"{SHARED}/{skill.leaf_name}/{file}"
                self._borrowed[name] = File(read_file(skill, file), os.stat(path).st_mode)
                return f"{top}/{name}"
        return None
