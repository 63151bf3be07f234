"""Which dream a person's words mean, and which home it belongs to."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...dreams import folder as dream_folder
from ...dreams import inbox
from ...dreams.inbox import Dream
from ...dreams.live_root import check_live_root
from ...dreams.records import DreamStatus
from ...errors import Action, InvalidError, NotFoundError, RefusedError, SkillkeepError
from ...library.library import Library
from ...store.layout import DATABASE, DREAMS
from ...store.tables.dreams import get_dream
from ...text.phrases import some
from ..base import Libraries

_FILES = (dream_folder.MANIFEST, dream_folder.REPORT, dream_folder.PROPOSALS)
_STATUS, _CREATE = Action("dream status"), Action("dream create", "--source", "PATH")
_NAME_ONE = "Give an id from {}, or a dream's folder."


@dataclass(frozen=True, slots=True)
class DreamFinder:
    libraries: Libraries
    root: Path | None
    """Where dreams are kept, when that is not the home."""

    def given_library(self) -> Library:
        library = self.libraries.get()
        if not _is_home(library.home):
            check_live_root(library)
        return library

    async def find(self, given: str | None, wanted: DreamStatus = "staged") -> Path:
        """`given` is an id, a prefix, a dream's folder, a folder in which one dream is `wanted`, or nothing."""
        if given is None:
            return await self._only_waiting()
        if not given:
            raise InvalidError("DREAM is empty.", _NAME_ONE, _STATUS)
        path = Path(os.path.abspath(os.path.expanduser(given)))
        if path.name in _FILES and dream_folder.is_dream(path.parent):
            return path.parent
        if dream_folder.is_dream(path):
            return path
        if os.path.isdir(path):
            return await self._only_one(path, wanted)
        if os.sep in given or "/" in given:
            raise NotFoundError(f"{path} is not a folder.", _NAME_ONE, _STATUS)
        if self.root and not self.libraries.home_was_named:
            return inbox.pick({folder.name: folder for folder in dream_folder.dreams_in(self.root)}, given)
        return await inbox.find_folder(self.given_library(), given, self.root)

    async def open(self, folder: Path, damaged_ok: bool = False) -> tuple[Library, Dream]:
        """Loads a dream to act on it, which needs its home."""
        if (library := await self._library_of(folder, damaged_ok)) is None:
            manifest = dream_folder.read_manifest(folder)
            raise RefusedError(
                f"Dream {manifest.id} names the live root {manifest.live_root}, which has no record of it.",
                "If that is where it belongs, say so with --live-root.",
            )
        return library, await inbox.load(library, folder, damaged_ok=damaged_ok)

    async def view(self, folder: Path) -> tuple[Library | None, Dream]:
        """Loads a dream to look at it. Without its home, a dream is what its folder says."""
        alone = inbox.from_folder(folder)
        if library := await self._library_of(folder):
            try:
                return library, await inbox.load(library, folder)
            except RefusedError as error:
                self.libraries.warnings.append(str(error))
        return None, alone

    async def all_in(self, root: Path | None) -> list[tuple[Library | None, Dream]]:
        """The dreams in a folder, or those of the home, newest first."""
        if root is None:
            library = self.given_library()
            return [(library, dream) for dream in await inbox.list_dreams(library)]
        found: list[tuple[Library | None, Dream]] = []
        for folder in [root] if dream_folder.is_dream(root) else dream_folder.dreams_in(root):
            try:
                found.append(await self.view(folder))
            except SkillkeepError as error:
                self.libraries.warnings.append(str(error))
        return sorted(found, key=lambda pair: (pair[1].row.time, pair[1].id), reverse=True)

    async def recent(self, closed: int = 0) -> tuple[list[tuple[Library | None, Dream]], int]:
        """The dreams that wait and the last `closed` others, newest first, and how many more there are."""
        if self.root is None:
            library = self.given_library()
            dreams, more = await inbox.recent_dreams(library, closed)
            return [(library, dream) for dream in dreams], more
        found = await self.all_in(self.root)
        left_out = [dream.folder for _, dream in found if dream.status != "staged"][closed:]
        return [(library, dream) for library, dream in found if dream.folder not in left_out], len(left_out)

    async def _library_of(self, folder: Path, damaged_ok: bool = False) -> Library | None:
        """The home that was named or that holds the dream, else the manifest's home if that knows the dream."""
        home = self.libraries.home
        if self.libraries.home_was_named or folder.parent == home / DREAMS:
            return self.given_library()
        if folder.parent.name == DREAMS and _is_home(folder.parent.parent):
            return self.libraries.get(folder.parent.parent)
        try:
            manifest = dream_folder.read_manifest(folder)
            id, homes = manifest.id, [Path(manifest.live_root), home]
        except dream_folder.DamagedDreamError:
            if not damaged_ok:
                raise
            id, homes = folder.name, [home]
        for library in map(self.libraries.get, filter(_is_home, homes)):
            if await get_dream(library.store.db, id):
                return library
        return None

    async def _only_waiting(self) -> Path:
        waiting = [dream for _, dream in (await self.recent())[0]]
        if not waiting:
            raise NotFoundError("No dream is waiting.", "{} stages one.", _CREATE)
        if len(waiting) > 1:
            ids = some([dream.id for dream in waiting], 10)
            cause = f"{len(waiting)} dreams are waiting. Give the id of one: {ids}."
            raise InvalidError(cause, "{} says what each holds.", _STATUS)
        return waiting[0].folder

    async def _only_one(self, root: Path, wanted: DreamStatus) -> Path:
        folders = dream_folder.dreams_in(root)
        if len(folders) == 1:
            return folders[0]
        if not folders:
            raise NotFoundError(f"{root} holds no dream.", "{} makes one.", _CREATE)
        dreams = [dream for _, dream in await self.all_in(root)]
        fits = [dream for dream in dreams if (dream.changes if wanted == "applied" else dream.status == wanted)]
        if len(fits) == 1:
            return fits[0].folder
        if not dreams:
            raise InvalidError(f"No dream in {root} can be used, for the reasons given with this.")
        raise InvalidError(
            f"{root} holds {len(fits) or 'no'} dreams that are {wanted}.",
            f"Give the folder of one of these: {some([dream.folder.name for dream in fits or dreams], 10)}.",
        )


def _is_home(folder: Path) -> bool:
    return folder.is_absolute() and os.path.isfile(folder / DATABASE)
