"""Finding dreams, and joining a folder's content with the database's decisions."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from ..clock import from_epoch, iso
from ..errors import Action, InvalidError, NotFoundError, RefusedError, SkillkeepError
from ..library.library import Library
from ..store.files import is_within
from ..store.layout import DREAMS
from ..store.tables import dreams as dream_tables
from ..store.tables.dreams import Decision, DreamRow
from ..text.phrases import some
from . import folder as dream_folder
from .records import DREAM_ID, DreamStatus, Manifest, Proposal, ProposalStatus, Via
from .report import render_report

OPEN = ("pending", "approved", "conflict")


@dataclass(slots=True)
class Dream:
    folder: Path
    written: Manifest
    """The manifest as the folder has it. `manifest` corrects it from the database."""
    content: list[Proposal]
    row: DreamRow
    decisions: dict[str, Decision]
    changes: list[int] = field(default_factory=list[int])
    """The changes that applied its proposals and still stand, newest first."""
    undone: bool = False
    """Some of it was applied, and all of that has been taken back."""
    damaged: bool = False

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def proposals(self) -> list[Proposal]:
        return [proposal.model_copy(update={"status": self._state(proposal)}) for proposal in self.content]

    @property
    def undecided(self) -> list[Proposal]:
        """The proposals that may yet be applied."""
        return [] if self.row.closed else [proposal for proposal in self.proposals if proposal.status in OPEN]

    @property
    def status(self) -> DreamStatus:
        states = {self._state(proposal) for proposal in self.content}
        # One that was cut from the folder by hand still counts as waiting, so its dream must be open to a discard.
        states |= {decision.state for decision in self.decisions.values()}
        if not self.row.closed and (self.damaged or states.intersection(OPEN)):
            return "staged"
        if self.undone or (self.row.closed == "reverted" and not self.changes):
            return "reverted"
        return "applied" if "applied" in states and self.row.closed in ("", "reverted") else "discarded"

    @property
    def manifest(self) -> Manifest:
        known = {"status": self.status, "via": self.row.via, "author": self.row.author, "live_root": self.row.live_root}
        return self.written.model_copy(update=known)

    def edited(self, proposal: Proposal) -> bool:
        """Whether the folder holds other content than was staged or approved."""
        decision = self.decisions.get(proposal.id)
        return decision is None or decision.digest != proposal.digest

    def named(self, ids: Iterable[str]) -> list[Proposal]:
        """The proposals with these ids, in the dream's order."""
        proposals = {proposal.id: proposal for proposal in self.proposals}
        wanted = [f"p{id}" if id.isdigit() else id for given in ids for id in re.findall(r"[^\s,]+", given.lower())]
        if unknown := [id for id in wanted if id not in proposals]:
            raise NotFoundError(
                f"Dream {self.id} has no proposal {unknown[0][:40]!r}.", f"Its proposals: {', '.join(proposals)}."
            )
        return [proposal for id, proposal in proposals.items() if id in wanted]

    def require_staged(self) -> None:
        if self.status == "staged":
            return
        cause = f"Dream {self.id} is already {self.status}, so nothing was changed."
        if self.changes:
            raise RefusedError(cause, "{} takes it back.", Action("dream revert", self.id))
        raise RefusedError(cause, "Stage it again to use it.")

    def _state(self, proposal: Proposal) -> ProposalStatus:
        decision = self.decisions.get(proposal.id)
        if decision and decision.state in ("rejected", "applied"):
            return decision.state
        return "conflict" if decision is None or self.edited(proposal) else decision.state


def default_root(library: Library) -> Path:
    return library.home / DREAMS


def stored_folder(library: Library, folder: Path) -> str:
    """A folder's path as the database holds it: relative if it lies in the home, so that a home can be moved."""
    inside = is_within(str(folder), str(library.home))
    return folder.relative_to(library.home).as_posix() if inside else str(folder)


def from_folder(folder: Path) -> Dream:
    """Reads a dream from its folder alone. A rejection written there counts, but an approval never does."""
    manifest, content = dream_folder.read_manifest(folder), dream_folder.read_proposals(folder)
    closed = manifest.status if manifest.status in ("discarded", "reverted") else ""
    row = DreamRow(manifest.id, os.stat(folder).st_mtime, str(folder), manifest.live_root, "found", "", "", closed)
    decisions = {
        p.id: Decision(p.id, p.digest, p.key, p.status if p.status in ("rejected", "applied") else "pending")
        for p in content
    }
    return Dream(folder, manifest, content, row, decisions)


async def load(library: Library, folder: Path, *, damaged_ok: bool = False) -> Dream:
    db = library.store.db
    # An apply that was cut short is finished first, so that `applied` is true of the disk as well.
    await library.store.sync()
    try:
        dream = from_folder(folder)
    except dream_folder.DamagedDreamError:
        if not damaged_ok or (row := await dream_tables.get_dream(db, folder.name)) is None:
            raise
        created, via = iso(from_epoch(row.time)), cast(Via, row.via)
        manifest = Manifest(id=row.id, created_at=created, live_root=row.live_root, via=via, author=row.author)
        dream = Dream(folder, manifest, [], row, {}, damaged=True)
    row = await dream_tables.get_dream(db, dream.id)
    named = dream.written.live_root
    if row is None:
        if not (_same(named, library.home) or _same(folder.parent, default_root(library))):
            raise RefusedError(
                f"Dream {dream.id} was staged for the live root {named}, not for {library.home}.",
                "Give that one with --live-root, or stage the dream again here.",
            )
        dream.row = replace(dream.row, folder=stored_folder(library, folder))
        return dream
    if named != row.live_root and not damaged_ok:
        raise RefusedError(
            f"Dream {dream.id} was staged for the live root {row.live_root}, but its manifest now says {named}.",
            "Put that back, or discard the dream.",
        )
    dream.row = replace(row, folder=stored_folder(library, folder))
    dream.decisions = await dream_tables.decisions(db, dream.id)
    applied = await dream_tables.applying_changes(db, dream.id)
    dream.changes = [change for change in applied if await library.store.history.undone_by(change) is None]
    dream.undone = bool(applied) and not dream.changes
    return dream


async def save(library: Library, dream: Dream, skills: Iterable[tuple[int, str]] = ()) -> None:
    """Stores its decisions, and then brings its folder up to date. Hold the home's lock."""
    db, present = library.store.db, {proposal.id for proposal in dream.content}
    await dream_tables.record(db, dream.row, dream.decisions.values(), skills)
    if dream.damaged:
        return
    gone = [id for id, decision in dream.decisions.items() if id not in present and decision.state == "pending"]
    if gone and present:
        dream.decisions = {id: decision for id, decision in dream.decisions.items() if id not in gone}
        await dream_tables.forget(db, dream.id, gone)
    try:
        sources = dream_folder.read_sources(dream.folder)
    except dream_folder.DamagedDreamError:
        sources = []
    manifest, proposals = dream.manifest, dream.proposals
    dream_folder.write_dream(dream.folder, manifest, proposals, sources, render_report(manifest, proposals, sources))


async def list_dreams(library: Library, root: Path | None = None) -> list[Dream]:
    """The dreams in `root`, or else the home's and those that wait elsewhere, newest first. A damaged one warns."""
    folders = dream_folder.dreams_in(root or default_root(library))
    if root is None:
        names = {folder.name for folder in folders}
        db = library.store.db
        folders += [dream_tables.folder_of(db, row) for row in await dream_tables.waiting(db) if row.id not in names]
    dreams: list[Dream] = []
    for folder in folders:
        try:
            dreams.append(await load(library, folder))
        except SkillkeepError as error:
            library.store.warnings.append(str(error))
    return sorted(dreams, key=lambda dream: (dream.row.time, dream.id), reverse=True)


async def find_folder(library: Library, given: str, root: Path | None = None) -> Path:
    """The folder of the dream with this id, or with the only id that starts so."""
    db = library.store.db
    folders = {row.id: dream_tables.folder_of(db, row) for row in await dream_tables.all_dreams(db)}
    folders = {id: folder for id, folder in folders.items() if os.path.isdir(folder)}
    folders |= {folder.name: folder for folder in dream_folder.dreams_in(root or default_root(library))}
    return pick(folders, given)


def pick(folders: dict[str, Path], given: str) -> Path:
    wanted = given.strip().lower()
    fits = sorted(id for id in folders if wanted and id.lower().startswith(wanted))
    # The random end of an id is the part that tells the dreams of one day apart.
    fits = fits or [
        id for id in folders if len(wanted) > 3 and re.fullmatch(DREAM_ID, id) and id[17:].startswith(wanted)
    ]
    if len(fits) == 1:
        return folders[fits[0]]
    if fits:
        raise InvalidError(f"{given!r} fits several dreams: {some(fits, 10)}.", "Give more of the id.")
    newest = f" The newest: {some(sorted(folders, reverse=True), 3)}." if folders else " There are none."
    raise NotFoundError(f"No dream has the id {given[:200]!r}.{newest}", "{} lists them.", Action("dream status"))


async def open_dream(library: Library, given: str, *, damaged_ok: bool = False) -> Dream:
    return await load(library, await find_folder(library, given), damaged_ok=damaged_ok)


def _same(a: Path | str, b: Path) -> bool:
    return "\0" not in str(a) and os.path.realpath(a) == os.path.realpath(b)
