"""Reading past a change that a stalled writer has left half made. A reader gets private copies of what came before."""

import asyncio
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from ..files import served_files
from ..records import Change, Edit, Skill
from .history import History


class Unfinished:
    def __init__(self, home: Path, history: History) -> None:
        self._home, self._history = home, history
        self._change: Change | None = None
        self._copying = asyncio.Lock()
        self._copied: set[Path] = set()
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    async def touches(self, id: int, skill: Skill) -> bool:
        """Whether a change alters a skill's files or moves them."""
        change = await self._load(id)
        return change is not None and (any(_edits_of(change, skill)) or any(_moved_parts(change, skill)))

    async def skill_before(self, id: int, skill: Skill) -> Skill:
        """Returns the skill with its files as they were before a change."""
        if (change := await self._load(id)) is None:
            return skill
        before = replace(skill, base=str(self._folder(change) / str(skill.key)))
        parts = [(skill.path, ""), *((self._home / target, inside) for target, inside in _moved_parts(change, skill))]
        await self._copy(before.path, parts, list(_edits_of(change, skill)), skill)
        return before

    def close(self) -> None:
        """Deletes the copies."""
        if self._scratch:
            self._scratch.cleanup()
        self._scratch, self._change, self._copied = None, None, set()

    async def _load(self, id: int) -> Change | None:
        if self._change is None or self._change.id != id:
            self._change = next((change for change in await self._history.unapplied() if change.id == id), None)
        return self._change

    def _folder(self, change: Change) -> Path:
        if self._scratch is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="skillkeep-", ignore_cleanup_errors=True)
        return Path(self._scratch.name, str(change.id))

    async def _copy(
        self, folder: Path, parts: list[tuple[Path, str]], edits: list[tuple[str, Edit]], skill: Skill
    ) -> None:
        """Copies each part to its path in the folder, and then takes the edits back there."""

        def write(old: dict[str, bytes]) -> None:
            for source, inside in parts:
                for file in _files_in(source, skill):
                    with suppress(FileNotFoundError):
                        (folder / inside / file).parent.mkdir(parents=True, exist_ok=True)
                        shutil.copy(source / file, folder / inside / file)
            for file, edit in edits:
                if edit.old and edit.old.is_link:
                    continue
                (path := folder / file).unlink(missing_ok=True)
                if edit.old:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(old[file])
                    path.chmod(stat.S_IMODE(edit.old.mode))

        async with self._copying:
            if folder not in self._copied:
                old = {file: await self._history.content(edit.old.hash) for file, edit in edits if edit.old}
                await to_thread.run_sync(write, old)
                self._copied.add(folder)


def _files_in(source: Path, skill: Skill) -> list[str]:
    """The files of a folder that readers may see. A part that is one file is named by the empty path."""
    if not source.is_dir():
        return [""] if source.exists() else []
    return served_files(replace(skill, base=str(source), folder=""))


def _edits_of(change: Change, skill: Skill) -> Iterator[tuple[str, Edit]]:
    """The edits to a skill's files, inner skills' too, each with the file's path in the skill."""
    for edit in change.edits:
        path = edit.path
        for source, target in change.moves:
            if (rest := _below(edit.path, target)) is not None:
                path = f"{source}/{rest}"
        if file := _below(path, skill.place):
            yield file, edit
        elif edit.skill == skill.key and os.path.basename(edit.file) == skill.main:
            yield skill.main, edit


def _moved_parts(change: Change, skill: Skill) -> Iterator[tuple[str, str]]:
    """Where a change moves a skill or parts of it, each with the path that the part had in the skill."""
    for source, target in change.moves:
        if (rest := _below(skill.place, source)) is not None:
            yield f"{target}/{rest}", ""
        elif inside := _below(source, skill.place):
            yield target, inside


def _below(path: str, folder: str) -> str | None:
    return path[len(folder) + 1 :] if f"{path}/".startswith(f"{folder}/") else None
