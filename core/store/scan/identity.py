"""Deciding which skill each new or changed folder is.

A folder takes the row of a skill that is not where it was, on the best evidence there is: a SKILL.md that the skill
once had, then one that reads like its last, then merely its place. The row brings the history and the counts. The
standing is the strictest among all the skills that the folder may be, so a wrong guess never opens one to agents.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from anyio import to_thread

from ... import limits
from ...errors import SkillkeepError
from ..catalogue import Catalogue, fold
from ..db.database import Database
from ..files import read_bytes
from ..journal.history import History
from ..records import Skill
from ..tables.skills import last_readable, versions_of
from .likeness import Wording
from .standing import continued, owned, strictest
from .sweep import News

_LATELY_VANISHED = 20
_MOST_STRANGERS = 200
"""How many skills of another place and name a folder is compared with. It bounds the time under the lock."""


class Identified(NamedTuple):
    present: list[Skill]
    """The rows to save for the folders that the news is of. A skill that is new has key 0."""
    gone: list[Skill]
    """The rows that no folder has any more."""
    before: dict[int, Skill]
    """The rows of `present` that existed already, as they were."""


@dataclass(slots=True)
class _Folder:
    found: Skill
    row: Skill | None = None
    by_agent: bool = False
    rivals: list[Skill] = field(default_factory=list[Skill])
    """Other skills that the folder may be."""


class _Fit(NamedTuple):
    rank: tuple[float, bool, bool]
    folder: _Folder
    row: Skill
    is_sure: bool
    """Whether the likeness is enough for an agent's skill to stay an agent's."""


async def identify(news: News, catalogue: Catalogue, db: Database, now: float) -> Identified:
    """Returns the rows that record the news. Hold the lock."""
    same = [(old, new) for old, new in news.changed if not may_be_another(old, new)]
    replaced = [(old, new) for old, new in news.changed if may_be_another(old, new)]
    left = news.gone + [old for old, _ in replaced]
    folders = [_Folder(skill) for skill in news.arrived + [new for _, new in replaced]]
    if folders and catalogue.seq:
        vanished = [row for row in await catalogue.vanished([*catalogue.roots]) if row.digest]
        await _Matching(catalogue, db, left, vanished).run(folders)
    if new_in_checkouts := [folder for folder in folders if folder.found.in_checkout and not folder.row]:
        for disabled in await catalogue.in_checkouts():
            for folder in new_in_checkouts:
                folder.rivals += [disabled] if _is_same_in_repository(folder.found, disabled) else []
    before = {old.key: old for old, _ in same} | {f.row.key: f.row for f in folders if f.row}
    present = [new for _, new in same] + [_standing(folder, now) for folder in folders]
    gone = [row for row in left if row.key not in before]
    _pass_pins_to_twins(gone, present, before, catalogue)
    return Identified(present, gone, before)


def may_be_another(old: Skill, new: Skill) -> bool:
    """Whether a folder's SKILL.md has changed, or become readable, so that it must be identified again."""
    return old.in_home and not new.problem and bool(new.digest != old.digest or old.problem)


def _is_same_in_repository(skill: Skill, other: Skill) -> bool:
    """Whether two rows are one skill of a repository: in two checkouts, or before and after its project's rename."""
    return skill.id == other.id or skill.place.partition("/")[2] == other.place.partition("/")[2]


def _standing(folder: _Folder, now: float) -> Skill:
    skill = folder.found
    if folder.row:
        skill = continued(skill, folder.row, now)
    elif skill.key:
        # The folder's row has gone elsewhere, and takes its standing along.
        blank = Skill(skill.base, 0, skill.root, skill.folder, skill.id, since=now)
        skill = continued(skill, replace(blank, state="archived" if skill.state == "archived" else "active"), now)
    else:
        # No copy: the scan has just made it, and there may be 100,000.
        skill.since = now
    # A file that cannot be read is not served. Whose it is gets decided once it is mended.
    return strictest(skill if skill.problem else owned(skill, folder.by_agent), folder.rivals)


def _pass_pins_to_twins(
    gone: list[Skill], present: list[Skill], before: dict[int, Skill], catalogue: Catalogue
) -> None:
    """Pins the skills that have the very text of a pinned one that is gone, which may have been moved over them."""
    pinned = {row.digest: row for row in gone if row.pin and row.in_home and row.digest}
    if not pinned:
        return
    elsewhere = before.keys() | {row.key for row in gone}
    for row in catalogue.rows.values():
        if row.in_home and row.digest in pinned and not row.pin and row.key not in elsewhere:
            before[row.key] = row
            present.append(row)
    present[:] = [strictest(s, [pinned[s.digest]]) if s.in_home and s.digest in pinned else s for s in present]


class _Matching:
    """Gives rows to folders, each row at most once."""

    def __init__(self, catalogue: Catalogue, db: Database, left: list[Skill], vanished: list[Skill]) -> None:
        self._catalogue, self._db = catalogue, db
        self._left = {row.key for row in left}
        self._loose = {row.key: row for row in left + vanished}
        """The rows whose skills are not where they were, the latest first."""
        self._free = dict(self._loose)
        self._lately = [row for row in left + vanished[:_LATELY_VANISHED] if row.in_home]
        self._by_place: dict[str, list[Skill]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[Skill]] = defaultdict(list)
        for row in self._loose.values():
            self._by_place[row.place].append(row)
            self._by_name[row.root, fold(row.name)].append(row)

    async def run(self, folders: list[_Folder]) -> None:
        at_home = [folder for folder in folders if folder.found.in_home]
        versions = await versions_of(self._db, [folder.found.digest for folder in at_home])
        for row in self._loose.values():
            if row.problem and row.in_home and row.digest:
                versions.setdefault(row.digest, {}).setdefault(row.key, row.origin == "agent")
        known = [(folder, versions[folder.found.digest]) for folder in at_home if folder.found.digest in versions]
        # Those in their own place first, so that a copy elsewhere cannot take their row.
        for in_place in (True, False):
            for folder, holders in known:
                self._match_version(folder, holders, in_place)
        await self._match_wording([folder for folder in at_home if not folder.row and not folder.found.problem])
        for folder in folders:
            if not folder.row:
                self._match_place(folder)
        for folder, holders in known:
            self._weigh_holders(folder, holders)

    def _take(self, folder: _Folder, row: Skill, by_agent: bool) -> None:
        folder.row, folder.by_agent = self._free.pop(row.key), by_agent

    def _match_version(self, folder: _Folder, holders: dict[int, bool], in_place: bool) -> None:
        found = folder.found
        rows = [self._free[key] for key in holders if key in self._free]
        rows = [row for row in rows if row.place == found.place or not in_place]
        if rows and not folder.row:
            row = max(
                rows, key=lambda row: (row.digest == found.digest, row.key in self._left, row.id == found.id, row.key)
            )
            self._take(folder, row, holders[row.key])

    async def _match_wording(self, folders: list[_Folder]) -> None:
        """Gives rows to the folders that read like them, the closest pairs first."""
        strangers = [row for row in self._lately if row.key in self._free]
        if len(strangers) > _MOST_STRANGERS or not 0 < len(folders) <= _MOST_STRANGERS:
            strangers = []
        wordings = {row.key: await self._stored_wording(row) for row in strangers}
        fits = [fit for folder in folders for fit in await self._fits(folder, wordings)]
        ranks: dict[int, tuple[float, bool, bool]] = {}
        for rank, folder, row, is_sure in sorted(fits, key=lambda fit: fit.rank, reverse=True):
            if not folder.row and row.key in self._free:
                self._take(folder, row, is_sure and row.origin == "agent")
                ranks[row.key] = rank
        for rank, folder, row, is_sure in fits:
            is_open = is_sure and row.key in self._free
            if row is not folder.row and (is_open or not folder.row or rank >= ranks[folder.row.key]):
                folder.rivals.append(row)
                folder.by_agent = folder.by_agent and row.origin == "agent"

    async def _fits(self, folder: _Folder, strangers: dict[int, Wording | None]) -> list[_Fit]:
        """Returns the rows that a folder reads like, among those of its place or name and these others."""
        found, fits = folder.found, list[_Fit]()
        near = {row.key for row in self._near(found)}
        if not (near or strangers) or not (new := await to_thread.run_sync(_wording_on_disk, found)):
            return fits
        for key in sorted(near | strangers.keys(), reverse=True):
            row = self._free[key]
            if old := strangers[key] if key in strangers else await self._stored_wording(row):
                is_sure = new.is_edit_of(old) if key in near else new == old
                if is_sure or new.is_unmistakably(old) or (key in self._left and new.body == old.body):
                    rank = (new.likeness(old), new.description == old.description, row.place == found.place)
                    fits.append(_Fit(rank, folder, row, is_sure))
        return fits

    def _match_place(self, folder: _Folder) -> None:
        """Gives a folder that resembles no skill the row that lay there last. It is the person's."""
        near = self._near(folder.found)
        folder.rivals += near
        if near and near[0].place == folder.found.place:
            self._take(folder, near[0], by_agent=False)

    def _weigh_holders(self, folder: _Folder, holders: dict[int, bool]) -> None:
        """Counts as rivals the other skills that have had a folder's very text."""
        rows = self._catalogue.rows
        others = [row for key in holders if (row := self._loose.get(key) or rows.get(key)) and row is not folder.row]
        folder.rivals += others
        if folder.row is None:
            # A copy is the person's. But a skill whose row a stranger took meanwhile is the original, come back.
            folder.by_agent = bool(others) and all(holders[row.key] and row.origin == "user" for row in others)
            return
        if folder.row.key in holders and folder.row.place == folder.found.place:
            # A copy that a person made elsewhere does not make the original theirs.
            others = [row for row in others if row.place == folder.found.place]
        folder.by_agent = folder.by_agent and all(holders[row.key] for row in others)

    def _near(self, skill: Skill) -> list[Skill]:
        """The free rows that lay in a skill's place, and then those of its name."""
        rows = self._by_place.get(skill.place, []) + self._by_name.get((skill.root, fold(skill.name)), [])
        return [row for row in rows if row.key in self._free and (row.name or row.place == skill.place)]

    async def _stored_wording(self, row: Skill) -> Wording | None:
        digest = await last_readable(self._db, row.key) if row.problem else row.digest
        try:
            return Wording.of(await History(self._db).content(digest), row.leaf_name)
        except SkillkeepError:
            # A skill can go before its files were ever stored.
            return None


def _wording_on_disk(skill: Skill) -> Wording | None:
    try:
        data = read_bytes(f"{skill.directory}/{skill.main}", limits.SKILL_MD_BYTES, skill.main)
        return Wording.of(data, skill.leaf_name)
    except (OSError, SkillkeepError):
        return None
