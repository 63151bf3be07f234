"""Which dream a command means, and which live root it belongs to."""

import argparse
import os
from pathlib import Path

from ..core.dreams import folder as dream_folder
from ..core.dreams import inbox
from ..core.dreams.inbox import Dream
from ..core.dreams.live_root import check_live_root
from ..core.dreams.records import DreamStatus
from ..core.errors import InvalidError, NotFoundError, RefusedError, SkillkeepError
from ..core.library.library import Library
from ..core.store.tables import dreams as dream_tables
from ..core.text.phrases import some
from .command import full_path
from .common import Cli


async def given_library(cli: Cli) -> Library:
    library = await cli.library()
    if not _is_home(library.home):
        check_live_root(library)
    return library


async def find(cli: Cli, args: argparse.Namespace, wanted: DreamStatus = "staged") -> Path:
    """DREAM is an id, a prefix, a dream's folder, a folder in which one dream is `wanted`, or left out."""
    root: Path | None = args.artifact_root
    if args.dream is None:
        return await _only_waiting(cli, args, root)
    if not args.dream:
        raise InvalidError("DREAM is empty. Give an id from `skillkeep dream status`, or a dream's folder.")
    path = full_path(args.dream)
    if path.name in (dream_folder.MANIFEST, dream_folder.REPORT, dream_folder.PROPOSALS) and dream_folder.is_dream(
        path.parent
    ):
        return path.parent
    if dream_folder.is_dream(path):
        return path
    if os.path.isdir(path):
        return await _only_one(cli, args, path, wanted)
    if os.sep in args.dream or "/" in args.dream:
        raise NotFoundError(f"{path} is not a folder. Give an id from `skillkeep dream status`, or a dream's folder.")
    if root and not args.home:
        return inbox.pick({folder.name: folder for folder in dream_folder.dreams_in(root)}, args.dream)
    return await inbox.find_folder(await given_library(cli), args.dream, root)


async def opened(
    cli: Cli, args: argparse.Namespace, wanted: DreamStatus = "staged", *, damaged_ok: bool = False
) -> tuple[Library, Dream]:
    folder = await find(cli, args, wanted)
    library = await library_of(cli, args, folder, damaged_ok=damaged_ok)
    if library is None:
        manifest = dream_folder.read_manifest(folder)
        raise RefusedError(
            f"Dream {manifest.id} names the live root {manifest.live_root}, which has no record of it. "
            "If that is where it belongs, say so with --live-root."
        )
    return library, await inbox.load(library, folder, damaged_ok=damaged_ok)


async def library_of(cli: Cli, args: argparse.Namespace, folder: Path, *, damaged_ok: bool = False) -> Library | None:
    """The home that was given or that holds the dream. The one that a manifest names only if it knows the dream."""
    if args.home or folder.parent == cli.home / "dreams":
        return await given_library(cli)
    if folder.parent.name == "dreams" and _is_home(folder.parent.parent):
        return await cli.library(folder.parent.parent)
    try:
        manifest = dream_folder.read_manifest(folder)
        id, homes = manifest.id, [Path(manifest.live_root), cli.home]
    except dream_folder.DamagedDreamError:
        if not damaged_ok:
            raise
        id, homes = folder.name, [cli.home]
    for home in filter(_is_home, homes):
        library = await cli.library(home)
        if await dream_tables.get_dream(library.store.db, id):
            return library
    return None


async def viewed(cli: Cli, args: argparse.Namespace, folder: Path) -> tuple[Library | None, Dream]:
    """For looking only. Without its live root, a dream is what its folder says."""
    alone = inbox.from_folder(folder)
    library = await library_of(cli, args, folder)
    if library is None:
        return None, alone
    try:
        return library, await inbox.load(library, folder)
    except RefusedError as error:
        cli.warn(str(error))
        return None, alone


async def listed(cli: Cli, args: argparse.Namespace, root: Path | None) -> list[tuple[Library | None, Dream]]:
    """Newest first."""
    if root is None:
        library = await given_library(cli)
        return [(library, dream) for dream in await inbox.list_dreams(library)]
    found: list[tuple[Library | None, Dream]] = []
    for folder in [root] if dream_folder.is_dream(root) else dream_folder.dreams_in(root):
        try:
            found.append(await viewed(cli, args, folder))
        except SkillkeepError as error:
            cli.warn(str(error))
    return sorted(found, key=lambda pair: (pair[1].row.time, pair[1].id), reverse=True)


async def _only_waiting(cli: Cli, args: argparse.Namespace, root: Path | None) -> Path:
    waiting = [dream for _, dream in await listed(cli, args, root) if dream.status == "staged"]
    if not waiting:
        raise NotFoundError("No dream is waiting. `skillkeep dream create --source PATH` stages one.")
    if len(waiting) > 1:
        raise InvalidError(
            f"{len(waiting)} dreams are waiting. Give the id of one: {some([dream.id for dream in waiting], 10)}. "
            "`skillkeep dream status` says what each holds."
        )
    return waiting[0].folder


async def _only_one(cli: Cli, args: argparse.Namespace, root: Path, wanted: DreamStatus) -> Path:
    folders = dream_folder.dreams_in(root)
    if len(folders) == 1:
        return folders[0]
    if not folders:
        raise NotFoundError(f"{root} holds no dream. `skillkeep dream create --source PATH` makes one.")
    dreams = [dream for _, dream in await listed(cli, args, root)]
    fits = [dream for dream in dreams if (dream.changes if wanted == "applied" else dream.status == wanted)]
    if len(fits) == 1:
        return fits[0].folder
    if not dreams:
        raise InvalidError(f"No dream in {root} can be used, for the reasons given with this.")
    raise InvalidError(
        f"{root} holds {len(fits) or 'no'} dreams that are {wanted}. Give the folder of one of these: "
        f"{some([dream.folder.name for dream in fits or dreams], 10)}."
    )


def _is_home(folder: Path) -> bool:
    return folder.is_absolute() and os.path.isfile(folder / "skillkeep.db")
