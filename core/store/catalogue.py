"""The skills table, and a copy in memory of the rows that this process serves."""

import asyncio
import json
import os
import sys
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import fields
from operator import attrgetter

from ..skills.names import leaf_of
from .db.database import Database
from .db.statements import Row, Transaction
from .files import is_main, is_within
from .layout import ARCHIVE, HOME, checkout_of, is_checkout_root
from .records import Root, Skill

_COLUMNS = [field.name for field in fields(Skill)][1:]
_NAMES = ", ".join(_COLUMNS)
_values = attrgetter(*_COLUMNS)
_visible = attrgetter(
    *("root", "folder", "name", "description", "platforms", "manual", "problem", "link", "state", "absorbed_into"),
    *("disabled", "former_ids", "put_away", "when_to_use"),
)
_BATCH = 500
# A real path is compared without case where disks usually ignore it.
_fold_path = str if sys.platform == "linux" else str.casefold


def fold(name: str) -> str:
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


class Catalogue:
    def __init__(self, db: Database, roots: Sequence[Root]) -> None:
        self.roots = {root.name: root for root in roots}
        """The folders that hold skills, in order of precedence."""
        self.seq = 0
        """A counter that rises when any row changes."""
        self.generation = 0
        """A counter that rises when what a listing shows changes."""
        self.unapplied: int | None = None
        """The change that the last refresh found committed but not yet on the disk."""
        self.rows: dict[int, Skill] = {}
        """Every folder that is present, served or not."""
        self.folders: dict[str, dict[str, Skill]] = {name: {} for name in self.roots}
        self.epoch = 0
        """Which opening of the database the rows' keys belong to."""
        self._db = db
        self._refreshing = asyncio.Lock()
        self._view: _View | None = None
        self._unread_roots: list[str] = []
        self._counted = 0

    def add_root(self, root: Root) -> None:
        """Serves one more root, after all others. The next refresh reads its rows."""
        # New tables, since a thread may be going through the old ones.
        self.roots, self.folders = {**self.roots, root.name: root}, {**self.folders, root.name: {}}
        self._unread_roots.append(root.name)

    @property
    def is_read(self) -> bool:
        """Whether it was ever refreshed. Until then it holds only the rows of the last glance."""
        return self.epoch > 0

    @property
    def size(self) -> int:
        return len(self.rows) if self.is_read else self._counted

    @property
    def served(self) -> dict[int, Skill]:
        return self._current().served

    @property
    def shadowed(self) -> list[tuple[Skill, Skill]]:
        """Pairs each skill that is not served, because another has its id, with that other skill."""
        return [(self.rows[loser], self.rows[winner]) for loser, winner in self._current().shadowed]

    @property
    def problems(self) -> list[Skill]:
        return [skill for skill in self.rows.values() if skill.problem]

    def prepare(self) -> None:
        """Works out which rows are served, and by which names, so that no request has to."""
        self._current().names()

    def live(self, id: str) -> Skill | None:
        return self.rows.get(self._current().ids.get(id, 0))

    def archived(self, id: str) -> Skill | None:
        """The latest archived skill of that id."""
        return self.rows.get(self._current().archived_ids.get(id, 0))

    def named(self, name: str) -> list[Skill]:
        """The served skills whose id, name or folder name is this one, in any letter case."""
        return [self.rows[key] for key in self._current().names().get(fold(name), ())]

    def formerly(self, name: str) -> list[Skill]:
        """The served skills that had this id or folder name before they were moved, in any letter case."""
        return [self.rows[key] for key in self._current().former_names().get(fold(name), ())]

    def real_path(self, skill: Skill) -> str:
        return skill.link or os.path.normpath(f"{self.roots[skill.root].real}/{skill.folder}")

    def root_of(self, real: str) -> Root | None:
        """The innermost root in which a real path lies. A checkout's is left out: only some callers have it."""
        holding = [
            root for root in self.roots.values() if is_within(real, root.real) and not is_checkout_root(root.name)
        ]
        return max(holding, key=lambda root: len(root.real), default=None)

    def holding(self, real: str) -> list[Skill]:
        """The skills, served or not, in whose folders a real path lies. The innermost is first."""
        linked = self._current().linked
        found: dict[int, Skill] = {}
        roots = [root for root in self.roots.values() if (real + os.sep).startswith(root.real + os.sep)]
        while (roots or linked) and real != (parent := os.path.dirname(real)):
            for key in linked.get(_fold_path(real), ()):
                found[key] = self.rows[key]
            for root in roots:
                skill = self.folders[root.name].get(real[len(root.real) + 1 :].replace(os.sep, "/"))
                if skill and skill.main:
                    found[skill.key] = skill
            real, roots = parent, [root for root in roots if root.real != real]
        return list(found.values())

    async def refresh(self) -> None:
        """Reads the rows that any process has changed since the last time."""
        ((seq, self.unapplied),) = await self._db.rows(
            "SELECT coalesce((SELECT max(seq) FROM skills), 0), (SELECT min(id) FROM changes WHERE NOT applied)"
        )
        if seq == self.seq and self.epoch == self._db.epoch and not self._unread_roots:
            return
        async with self._refreshing:
            while not await self._load():
                pass

    async def glance(self, keys: Collection[int]) -> None:
        """Before the first refresh, reads only these rows and those that could shadow them, and counts the rest.

        A prompt hook has no time to read a large library.
        """
        present = "FROM skills WHERE present AND root IN (SELECT value FROM json_each(?1))"
        rivals = "id IN (SELECT id FROM skills WHERE key IN (SELECT value FROM json_each(?2)))"
        roots = json.dumps(list(self.roots))
        ((self._counted,),) = await self._db.rows(f"SELECT count(*) {present}", (roots,))
        found = await self._db.rows(f"SELECT {_NAMES} {present} AND {rivals}", (roots, json.dumps(list(keys))))
        if not self.is_read:
            self._forget()
            for row in found:
                self._put(row[0], self._skill(row))

    def _forget(self) -> None:
        self.rows, self.folders = {}, {name: {} for name in self.roots}
        self._invalidate()

    async def _load(self) -> bool:
        """Reads the changed rows. Returns False when the database was replaced meanwhile."""
        epoch = self._db.epoch
        seq = self.seq if epoch == self.epoch else 0
        changed: dict[int, Skill | None] = {}
        added = list(self._unread_roots)
        for root in added if seq else ():
            rows = await self._db.rows(f"SELECT {_NAMES} FROM skills WHERE root = ? AND present", (root,))
            changed |= {row[0]: self._skill(row) for row in rows}
        # In batches, so that the rows of a large library are never in memory twice.
        while batch := await self._db.rows(
            f"SELECT seq, present, {_NAMES} FROM skills WHERE seq > ? ORDER BY seq LIMIT {_BATCH}", (seq,)
        ):
            for row in batch:
                changed[row[2]] = self._skill(row[2:]) if row[1] and row[3] in self.roots else None
            seq = batch[-1][0]
            if len(batch) < _BATCH:
                break
        if epoch != self._db.epoch:
            return False
        if epoch != self.epoch:
            self._forget()
        for key, skill in changed.items():
            self._put(key, skill)
        self.seq, self.epoch = seq, epoch
        del self._unread_roots[: len(added)]
        return True

    def _skill(self, row: Row) -> Skill:
        root = self.roots.get(row[1])
        skill = Skill(root.path if root else row[1], *row)
        # Equal strings are shared: at 10,000 skills their copies would cost 3 MB.
        skill.root, skill.main = sys.intern(skill.root), sys.intern(skill.main)
        skill.origin, skill.state = _WORDS[skill.origin], _WORDS[skill.state]  # pyright: ignore[reportAttributeAccessIssue]
        if skill.id == skill.folder:
            skill.id = skill.folder
        return skill

    def _put(self, key: int, skill: Skill | None) -> None:
        old = self.rows.pop(key, None)
        if old and self.folders[old.root].get(old.folder) is old:
            del self.folders[old.root][old.folder]
        if skill:
            self.rows[key] = self.folders[skill.root][skill.folder] = skill
        if old and skill and _visible(old) == _visible(skill):
            if self._view and key in self._view.served:
                self._view.served[key] = skill
        elif old or skill:
            self._invalidate()

    def _invalidate(self) -> None:
        self._view = None
        self.generation += 1

    def _current(self) -> "_View":
        self._view = self._view or _View(self)
        return self._view

    async def next_key(self) -> int:
        """The key that the next new skill gets."""
        return (await self._db.rows("SELECT coalesce(max(key), 0) + 1 FROM skills"))[0][0]

    async def vanished(self, roots: Sequence[str] = (HOME, ARCHIVE)) -> list[Skill]:
        """The rows whose folders are gone, the latest first."""
        marks = ", ".join("?" * len(roots))
        found = await self._db.rows(
            f"SELECT {_NAMES} FROM skills WHERE NOT present AND root IN ({marks}) ORDER BY seq DESC", roots
        )
        return [self._skill(row) for row in found]

    async def in_checkouts(self, id: str | None = None) -> list[Skill]:
        """The rows of any checkout, served or not, that have this id or, without one, that are disabled."""
        test, value = ("id = ?", id) if id else ("disabled != ?", "")
        found = await self._db.rows(f"SELECT {_NAMES} FROM skills WHERE root LIKE '@%' AND {test}", (value,))
        return [self._skill(row) for row in found]

    async def record(self, key: int) -> Skill | None:
        """Returns the row with this key, even if its folder is gone or lies in a root that is not served."""
        if skill := self.rows.get(key):
            return skill
        found = await self._db.rows(f"SELECT {_NAMES} FROM skills WHERE key = ?", (key,))
        return self._skill(found[0]) if found else None

    async def identified(self, identity: str) -> Skill | None:
        """Returns the row with this identity, even if its folder is gone."""
        found = await self._db.rows(
            "SELECT key FROM skills WHERE identity = ? ORDER BY present DESC, seq DESC LIMIT 1", (identity,)
        )
        return await self.record(found[0][0]) if found else None


_WORDS = {word: word for word in ("agent", "user", "installed", "bundled", "active", "stale", "archived")}


class _View:
    """Which rows are served: once for each real path and each id, in the roots' order."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.served: dict[int, Skill] = {}
        self.ids: dict[str, int] = {}
        self.archived_ids: dict[str, int] = {}
        self.shadowed: list[tuple[int, int]] = []
        self.linked: dict[str, list[int]] = {}
        self._names: dict[str, list[int]] | None = None
        self._former_names: dict[str, list[int]] | None = None
        reals: set[str] = set()
        in_checkouts: set[tuple[object, str]] = set()
        for root in catalogue.roots.values():
            skills = catalogue.folders[root.name].values()
            prefix = root.real.replace(os.sep, "/") + "/"
            linked = sorted((skill for skill in skills if skill.link), key=attrgetter("folder"))
            for skill in linked:
                for place in {skill.link, os.path.realpath(skill.directory)}:
                    self.linked.setdefault(_fold_path(place), []).append(skill.key)
            for skill in [skill for skill in skills if not skill.link] + linked:
                real = _origin(skill).replace(os.sep, "/") if skill.link else (prefix + skill.folder).rstrip("/")
                if skill.problem or (real in reals and root.name != ARCHIVE):
                    continue
                if skill.in_checkout:
                    self._offer_in_checkout(skill, real, in_checkouts)
                else:
                    reals.add(real)
                    self._offer(skill)

    def _offer_in_checkout(self, skill: Skill, real: str, taken: set[tuple[object, str]]) -> None:
        """Serves a repository's own skill once for its checkout, unless a link leads out of that.

        It stays out of `ids`, since another checkout has a skill of the same id.
        """
        _, folder = checkout = checkout_of(skill.root)
        marks = {(checkout, skill.id), (checkout, real)}
        if skill.id not in self.ids and taken.isdisjoint(marks) and is_within(skill.link or folder, folder):
            taken |= marks
            self.served[skill.key] = skill

    def _offer(self, skill: Skill) -> None:
        if skill.root == ARCHIVE:
            other = self.served.get(self.archived_ids.get(skill.id, 0))
            if other is None or other.key < skill.key:
                self.archived_ids[skill.id] = skill.key
        elif (winner := self.ids.setdefault(skill.id, skill.key)) != skill.key:
            self.shadowed.append((skill.key, winner))
            return
        self.served[skill.key] = skill

    def names(self) -> dict[str, list[int]]:
        if self._names is None:
            self._names = {}
            for skill in self.served.values():
                id = fold(skill.id)
                for name in {id, leaf_of(id), fold(skill.name)}:
                    self._names.setdefault(name, []).append(skill.key)
        return self._names

    def former_names(self) -> dict[str, list[int]]:
        if self._former_names is None:
            self._former_names = {}
            for skill in (skill for skill in self.served.values() if skill.former_ids):
                ids = fold(skill.former_ids).splitlines()
                for name in {*ids, *map(leaf_of, ids)}:
                    self._former_names.setdefault(name, []).append(skill.key)
        return self._former_names


def _origin(skill: Skill) -> str:
    """Names what a linked skill really is. Links to `a.md` and `b.md` of one folder, as Nix makes, are two skills."""
    if os.path.realpath(skill.directory) == skill.link:
        return skill.link
    target = os.path.realpath(f"{skill.directory}/{skill.main}")
    return skill.link if is_main(os.path.basename(target)) else target


async def save_skills(tx: Transaction, skills: Sequence[tuple[Skill, bool]]) -> list[int]:
    """Writes rows, each with whether it is present, and gives their keys. A key below 1 asks for a new one."""
    if not skills:
        return []
    ((seq, last),) = await tx.rows(
        "SELECT coalesce((SELECT max(seq) FROM skills), 0), coalesce((SELECT max(key) FROM skills), 0)"
    )
    keys = [skill.key if skill.key > 0 else (last := last + 1) for skill, _ in skills]
    await tx.stream(
        f"INSERT OR REPLACE INTO skills (format, seq, present, {_NAMES}) "
        f"VALUES (2, {', '.join('?' * (len(_COLUMNS) + 2))})",
        (
            (number, present, key, *_values(skill)[1:])
            for number, (key, (skill, present)) in enumerate(zip(keys, skills, strict=True), seq + 1)
        ),
    )
    return keys
