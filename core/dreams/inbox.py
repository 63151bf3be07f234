"""Finding dreams, and joining a folder's content with the database's decisions."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from ..clock import from_epoch, iso
from ..errors import Action, InvalidError, NotFoundError, RefusedError, SkillkeepError
from ..library.callers.access import Actor, may_read
from ..library.callers.audience import Audience
from ..library.library import Library
from ..store.files import is_within
from ..store.layout import DREAMS
from ..store.tables import dreams as dream_tables
from ..store.tables.dreams import Decision, DreamRecord, DreamRow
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
    number: int = 0
    """Its place in the order of staging, which no clock can upset. One that was only found comes first."""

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

    def withheld(self, proposal: Proposal) -> str:
        """The proposal's true operations as JSON, if the folder has them with a credential masked."""
        return "" if self.edited(proposal) else self.decisions[proposal.id].withheld

    def named(self, ids: Iterable[str]) -> list[Proposal]:
        """The proposals with these ids, in the dream's order. `all` names none: see `means_all`."""
        proposals = {proposal.id: proposal for proposal in self.proposals}
        wanted = [f"p{word}" if word.isdigit() else word for word in _words(ids) if word != "all"]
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


def means_all(ids: Iterable[str]) -> bool:
    return "all" in _words(ids)


def _words(ids: Iterable[str]) -> list[str]:
    return re.findall(r"[^\s,]+", " ".join(ids).lower())


def is_own(dream: Dream, actor: Actor) -> bool:
    """Whether the actor staged the dream. The owner's clients all count as one agent, and each other token apart."""
    if actor.kind == "curator":
        return dream.row.via == "curator"
    if actor.is_owner:
        return dream.row.via == "agent" and dream.row.scope == "owner"
    return dream.row.via == "agent" and (dream.row.author, dream.row.scope) == (actor.name, actor.scope)


def is_readable(proposal: Proposal, actor: Actor) -> bool:
    """Whether the actor may read every file that the proposal quotes."""
    return all(may_read(actor, file.path) for file in proposal.expects)


def is_denied(proposal: Proposal, audience: Audience) -> bool:
    """Whether the proposal quotes a skill that is switched off for this audience."""
    places = (file.path.partition("/") for file in proposal.expects)
    return any(audience.is_denied_path(root, path) for root, _, path in places)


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
    # An apply that was cut short is finished first, so that `applied` is true of the disk as well.
    await library.store.sync()
    return await _joined(library, folder, await dream_tables.records(library.store.db, [folder.name]), damaged_ok)


async def _joined(library: Library, folder: Path, records: dict[str, DreamRecord], damaged_ok: bool = False) -> Dream:
    """Reads a folder, and puts the database's record of that dream in the place of what the folder says of itself."""
    try:
        dream = from_folder(folder)
    except dream_folder.DamagedDreamError:
        if not damaged_ok or folder.name not in records:
            raise
        row = records[folder.name].row
        created, via = iso(from_epoch(row.time)), cast(Via, row.via)
        manifest = Manifest(id=row.id, created_at=created, live_root=row.live_root, via=via, author=row.author)
        dream = Dream(folder, manifest, [], row, {}, damaged=True)
    if dream.id != folder.name:
        records = await dream_tables.records(library.store.db, [dream.id])
    named = dream.written.live_root
    if (record := records.get(dream.id)) is None:
        if not (_same(named, library.home) or _same(folder.parent, default_root(library))):
            raise RefusedError(
                f"Dream {dream.id} was staged for the live root {named}, not for {library.home}.",
                "Give that one with --live-root, or stage the dream again here.",
            )
        dream.row = replace(dream.row, folder=stored_folder(library, folder))
        return dream
    row = record.row
    if named != row.live_root and not damaged_ok:
        raise RefusedError(
            f"Dream {dream.id} was staged for the live root {row.live_root}, but its manifest now says {named}.",
            "Put that back, or discard the dream.",
        )
    dream.row = replace(row, folder=stored_folder(library, folder))
    dream.decisions, dream.number = dict(record.decisions), record.number
    undone = [change for change in record.ever_undone if await library.store.history.undone_by(change)]
    dream.changes = [change for change in record.changes if change not in undone]
    dream.undone = bool(record.changes) and not dream.changes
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
    return await _load_all(library, folders)


async def recent_dreams(library: Library, closed: int = 0) -> tuple[list[Dream], int]:
    """The dreams that wait and the last `closed` others, newest first, and how many more lie in the home.

    The others are not read, so the cost follows what waits.
    """
    db, listing = library.store.db, library.cache(_HomeListing)
    await listing.refresh()
    rows = await dream_tables.waiting(db)
    rows += [row for row in await dream_tables.last_closed(db, closed) if row.id in listing.names] if closed else []
    folders = {row.id: dream_tables.folder_of(db, row) for row in rows}
    folders |= {name: default_root(library) / name for name in (*folders, *listing.found) if name in listing.names}
    dreams = await _load_all(library, list(folders.values()))
    left_out = [dream.id for dream in dreams if dream.status != "staged"][closed:]
    unread = len(listing.names) - len(listing.names.intersection(folders))
    return [dream for dream in dreams if dream.id not in left_out], unread + len(left_out)


async def count_open(library: Library) -> int:
    """How many proposals are still to decide. Only the dreams of which the database has no record are read."""
    listing = library.cache(_HomeListing)
    await listing.refresh()
    found = await _load_all(library, [default_root(library) / name for name in listing.found]) if listing.found else []
    unrecorded = sum(len(dream.undecided) for dream in found if not dream.number)
    return unrecorded + await dream_tables.open_proposals(library.store.db)


class _HomeListing:
    """The names of the dreams in the home. The folder is listed again only when it has changed."""

    def __init__(self, library: Library) -> None:
        self._db, self._root = library.store.db, default_root(library)
        self._version: object = None
        self._recorded: set[str] = set()
        self._epoch = 0
        self.names: set[str] = set()
        self.found: list[str] = []
        """Those of which the database has no record."""

    async def refresh(self) -> None:
        await self._db.open()
        if self._epoch != self._db.epoch:
            self._epoch, self._recorded, self._version = self._db.epoch, set(), None
        if (version := dream_folder.version_of(self._root)) and version == self._version:
            return
        names = set(dream_folder.names_in(self._root))
        unrecorded = await dream_tables.unrecorded(self._db, names - self._recorded)
        self._recorded = names.difference(unrecorded)
        self.found = [name for name in unrecorded if dream_folder.is_dream(self._root / name)]
        self.names = self._recorded.union(self.found)
        # A folder that is being copied in may yet become a dream, and its parent will not change again.
        self._version = version if len(self.names) == len(names) else None


async def _load_all(library: Library, folders: Sequence[Path]) -> list[Dream]:
    await library.store.sync()
    records = await dream_tables.records(library.store.db, [folder.name for folder in folders])
    dreams: list[Dream] = []
    for folder in folders:
        try:
            dreams.append(await _joined(library, folder, records))
        except SkillkeepError as error:
            library.store.warnings.append(str(error))
    return sorted(dreams, key=lambda dream: (dream.number, dream.row.time, dream.id), reverse=True)


async def find_folder(library: Library, given: str, root: Path | None = None) -> Path:
    """The folder of the dream with this id, or with the only id that starts so."""
    db = library.store.db
    if re.fullmatch(DREAM_ID, given) and dream_folder.is_dream(exact := (root or default_root(library)) / given):
        return exact
    folders = {row.id: dream_tables.folder_of(db, row) for row in await dream_tables.all_dreams(db)}
    folders = {id: folder for id, folder in folders.items() if os.path.isdir(folder)}
    folders |= {folder.name: folder for folder in dream_folder.dreams_in(root or default_root(library))}
    return pick(folders, given)


def pick(folders: dict[str, Path], given: str) -> Path:
    wanted = given.strip().lower()
    fits = sorted(id for id in folders if wanted and id.lower().startswith(wanted))
    # The random end of an id is the part that tells the dreams of one day apart.
    if not fits and len(wanted) > 3:
        fits = [id for id in folders if re.fullmatch(DREAM_ID, id) and id.partition("-")[2].startswith(wanted)]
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
