"""Plans the edits that connect or disconnect a client. Every file's new bytes are known before any is written."""

import difflib
import itertools
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import RefusedError, SkillkeepError
from ..store.records import digest_of
from ..text.credentials import mask
from .contents import Choices, dream_source, possible_parts, wanted_parts
from .entries import Launch, described
from .files import FileWrite, bytes_of, missing_folders, perform, read, remove_empty, text_of
from .known import CLIENTS, NAME, Connection
from .parts import DreamSource, OwnFile, Part
from .receipts import Receipt, Touched, all_receipts, read_receipt, receipt_path
from .settings.settings_file import SettingsFile, Table, table


@dataclass(frozen=True, slots=True)
class PlannedFile:
    step: FileWrite
    backup: Path | None

    @property
    def action(self) -> str:
        return "create" if self.step.old is None else "remove" if self.step.new is None else "edit"

    def diff(self) -> str:
        """The edit as a unified diff. Credentials are masked, as the lines around ours are other servers' entries."""
        name = str(self.step.path)
        old, new = (mask(text_of(self.step.path, data)).splitlines() for data in (self.step.old, self.step.new))
        return "\n".join(difflib.unified_diff(old, new, name, name, n=1, lineterm=""))


@dataclass(slots=True)
class Plan:
    changes: list[PlannedFile] = field(default_factory=list[PlannedFile])
    first: list[FileWrite] = field(default_factory=list[FileWrite])
    """Backups and the receipt, which must be on disk before a file is touched."""
    last: list[FileWrite] = field(default_factory=list[FileWrite])
    folders: list[Path] = field(default_factory=list[Path])
    """The folders to remove if they end up empty."""
    entry: Table = field(default_factory=Table)
    """The client's entry afterwards."""
    replaced: str = ""
    """What the entry led to before, if it now leads somewhere else."""

    def carry_out(self) -> None:
        steps = [*self.first, *(change.step for change in self.changes), *self.last]
        perform([step for step in steps if step.old != step.new])
        remove_empty(self.folders)


def current_entry(connection: Connection) -> Launch | None:
    return described(connection.client, entry) if (entry := _entry(connection)) else None


def _entry(connection: Connection) -> Table:
    """The entry in the first of the client's files that has one. Empty when none has."""
    entries = (_entry_in(connection, file, read(file)) for file in connection.settings_files)
    return next(filter(None, entries), Table())


def _entry_in(connection: Connection, path: Path, data: bytes | None) -> Table:
    return table(SettingsFile.parse(path, text_of(path, data)).get(connection.keys))


def _is_connected(connection: Connection) -> bool:
    """Whether the client's settings have the entry. Settings that cannot be read have none."""
    with suppress(SkillkeepError):
        return current_entry(connection) is not None
    return False


def plan_connect(connection: Connection, choices: Choices) -> Plan:
    planner, wanted = _Planner(choices.home, connection), wanted_parts(connection, choices)
    plan, receipt, client = planner.plan, planner.receipt, connection.client
    earlier_path, earlier_receipt = planner.path, receipt.model_copy(deep=True)
    before = described(client, planner.entry)
    if before.url != choices.target.url or not before.url:
        planner.require_ours()
    if not planner.others:
        planner.path = receipt_path(choices.home, client.name, connection.settings_files[0])
    # What an earlier run wrote and this one does not want goes again, such as the hook after --no-hooks.
    kept = {(type(part), os.path.realpath(part.path)) for part in wanted}
    earlier = [part for part in planner.own if connection.name in receipt.launches and str(part.path) in receipt.files]
    unwanted = [part for part in earlier if (type(part), os.path.realpath(part.path)) not in kept]
    for path in _files([*wanted, *unwanted]):
        new = planner.edit(path, _in(path, wanted), _in(path, unwanted))
        if path == wanted[0].path:
            plan.entry = _entry_in(connection, path, new)
    after = described(client, plan.entry)
    plan.replaced = before.address if before.address != after.address else ""
    receipt.record(connection.name, after.digest)
    for part in wanted:
        if isinstance(part, DreamSource) and str(part.path) in receipt.files:
            receipt.learning = str(part.path)
    if plan.changes or (connection.project and receipt != earlier_receipt):
        planner.save_receipt()
        if os.path.realpath(earlier_path) != os.path.realpath(planner.path):
            plan.last.append(FileWrite(earlier_path, read(earlier_path), None))
    return plan


def plan_disconnect(home: Path, connection: Connection) -> Plan:
    planner = _Planner(home, connection)
    planner.require_ours()
    plan, receipt = planner.plan, planner.receipt
    parts = planner.own if planner.others else [*planner.own, *planner.learning]
    for path in _files(sorted(parts, key=lambda part: str(part.path) not in receipt.files)):
        new = planner.edit(path, [], _in(path, parts))
        if path in connection.settings_files:
            plan.entry = plan.entry or _entry_in(connection, path, new)
    receipt.record(connection.name, "")
    if planner.others:
        planner.save_receipt()
    else:
        plan.last.append(FileWrite(planner.path, read(planner.path), None))
    plan.folders += [*map(Path, receipt.folders), planner.path.parent]
    return plan


def _find_receipt(home: Path, connection: Connection) -> tuple[Path, Receipt]:
    """Finds the receipt in the home that an entry serves, which may not be the home that was given."""
    client, project, files = connection.client, connection.project, connection.settings_files
    each = (connection, replace(connection, name=NAME))
    served = [described(client, _entry_in(one, file, read(file))).home for one in each for file in files]
    # A project's file may come from anyone, so it does not get to say whose receipt is trusted.
    for folder in [home] if project else [*filter(None, served), home]:
        path = receipt_path(folder, client.name, files[0])
        if receipt := read_receipt(path):
            return path, receipt
    blank = Receipt(client=client.name, project=str(project) if project else None)
    return receipt_path(home, client.name, files[0]), blank


class _Planner:
    """Adds one file at a time to a plan, and keeps the receipt and the backups true to it."""

    def __init__(self, home: Path, connection: Connection) -> None:
        self._home, self.connection, self.plan = home, connection, Plan()
        self.path, self.receipt = _find_receipt(home, connection)
        self.entry = _entry(connection)
        self.others = [name for name in self.receipt.launches if name != connection.name]
        """The names of our other entries in the same settings."""
        self.own = possible_parts(connection, self.others)
        self.learning = [dream_source(connection, Path(self.receipt.learning))] if self.receipt.learning else []
        self._theirs = [
            part
            for name in self.others
            for part in possible_parts(replace(connection, name=name), [one for one in self.others if one != name])
        ]

    def require_ours(self) -> None:
        """Refuses to touch another server that has the chosen name."""
        name = self.connection.name
        is_known = name == NAME or name in self.receipt.launches
        if self.entry and not is_known and NAME not in json.dumps(self.entry, default=str).lower():
            raise RefusedError(
                f"{self.connection.client.title}'s server named {name} was not connected by Skillkeep.",
                "Choose another --name.",
            )

    def edit(self, path: Path, adding: Sequence[Part], removing: Sequence[Part]) -> bytes | None:
        """Plans one file, and gives its bytes afterwards."""
        old, touched = read(path), self.receipt.files.get(str(path))
        sharer = self._sharer(path)
        if sharer and not adding:
            self._hand_over(path, *sharer)
            return old
        theirs, earlier = _in(path, self._theirs), text_of(path, _original(touched))
        text = _removed(removing, text_of(path, old), earlier)
        if not adding and _removed(theirs, text, earlier) == text:
            return self._give_back(path, old, removing)
        for part in adding:
            text = part.add(text)
        if (new := bytes_of(text, old)) != old:
            ours = [*_in(path, [*self.own, *self.learning]), *theirs]
            self._rewrite(FileWrite(path, old, new), _without(ours, old, touched) if touched or sharer else old)
        return new

    def save_receipt(self) -> None:
        self.plan.first.append(_saving(self.path, self.receipt))

    def _sharer(self, path: Path) -> tuple[Connection, Path] | None:
        """Another connection that needs our block in this file, and its name for the file, as links make one of two."""
        projects = {None, self.connection.project, *(Path(r.project) for r in all_receipts(self._home) if r.project)}
        for client, project in itertools.product(CLIENTS.values(), projects):
            other = Connection(client, project, self.connection.name)
            same = [file for file in client.instruction_files(project) if _is_same(file, path)]
            if same and not _is_one(other, self.connection) and _is_connected(other):
                return other, same[0]
        return None

    def _hand_over(self, path: Path, other: Connection, their_path: Path) -> None:
        """Leaves a shared file as it is. The last connection to go gives it back, and needs the backup for that."""
        if (touched := self.receipt.files.pop(str(path), None)) is None:
            return
        place, receipt = _find_receipt(self._home, other)
        if str(their_path) not in receipt.files:
            receipt.files[str(their_path)] = touched
            self.plan.first.append(_saving(place, receipt))
        elif touched.backup and (original := _original(touched)) is not None:
            self.plan.last.append(FileWrite(Path(touched.backup), original, None, private=True))

    def _rewrite(self, step: FileWrite, original: bytes | None) -> None:
        """Plans a file that has a part of ours afterwards. `original` is the file without any."""
        plan, receipt = self.plan, self.receipt
        backup = None if original is None else self._backup_path(step.path, receipt.files.get(str(step.path)))
        if backup:
            plan.first.append(FileWrite(backup, read(backup), original, private=True))
        receipt.files[str(step.path)] = Touched(
            written=digest_of(step.new or b""),
            original=None if original is None else digest_of(original),
            backup=str(backup) if backup else None,
        )
        receipt.folders = sorted({*receipt.folders, *map(str, missing_folders(step.path))})
        private = step.path in self.connection.settings_files and not self.connection.project
        plan.changes.append(PlannedFile(replace(step, private=private), backup))

    def _give_back(self, path: Path, old: bytes | None, parts: Sequence[Part]) -> bytes | None:
        """Plans a file that has no part of ours afterwards."""
        plan, touched = self.plan, self.receipt.files.pop(str(path), None)
        new, original = _without(parts, old, touched), _original(touched)
        is_own_file, backup = isinstance(parts[0], OwnFile), None
        if touched and new == original and (new == old or digest_of(old or b"") == touched.written):
            if touched.backup and original is not None:
                plan.last.append(FileWrite(Path(touched.backup), original, None, private=True))
        elif new != old and (touched or not is_own_file):
            backup = self._backup_path(path, touched)
            plan.first.append(FileWrite(backup, read(backup), old, private=True))
        if is_own_file:
            plugins = self.connection.client.folder / "plugins"
            plan.folders += [folder for folder in path.parents if plugins in folder.parents]
        if new != old:
            plan.changes.append(PlannedFile(FileWrite(path, old, new), backup))
        return new

    def _backup_path(self, file: Path, touched: Touched | None) -> Path:
        """Beside the file or, for a project, beside the receipt, where git cannot pick up its keys."""
        if touched and touched.backup and _original(touched) is not None:
            return Path(touched.backup)
        base = self.path.with_name(f"{self.path.stem}-{file.name}") if self.connection.project else file
        names = (Path(f"{base}.skillkeep-backup{f'-{number}' if number > 1 else ''}") for number in itertools.count(1))
        taken = {step.path for step in self.plan.first}
        return next(name for name in names if name not in taken and not os.path.lexists(name))


def _files(parts: Sequence[Part]) -> list[Path]:
    """The parts' files, each once, though a link may give one two names."""
    found: dict[str, Path] = {}
    for part in parts:
        found.setdefault(os.path.realpath(part.path), part.path)
    return list(found.values())


def _in(path: Path, parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if _is_same(part.path, path)]


def _is_same(path: Path, other: Path) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)


def _is_one(connection: Connection, other: Connection) -> bool:
    """Whether two connections have the same settings, as a project has under each of its paths."""
    is_alike = connection.client is other.client
    return is_alike and _is_same(connection.settings_files[0], other.settings_files[0])


def _saving(path: Path, receipt: Receipt) -> FileWrite:
    return FileWrite(path, read(path), receipt.model_dump_json(indent=2).encode(), private=True)


def _removed(parts: Sequence[Part], text: str, original: str) -> str:
    for part in parts:
        text = part.remove(text, original)
    return text


def _original(touched: Touched | None) -> bytes | None:
    """The bytes of a file's backup, or None if that is gone or was changed."""
    data = read(Path(touched.backup)) if touched and touched.backup else None
    return data if touched and data is not None and digest_of(data) == touched.original else None


def _without(parts: Sequence[Part], data: bytes | None, touched: Touched | None) -> bytes | None:
    """A file's bytes without these parts of it: the original ones, if nothing has changed since `connect`."""
    if data is None:
        return None
    original, made = _original(touched), touched is not None and touched.original is None
    if touched and digest_of(data) == touched.written and (made or original is not None):
        return original
    path = parts[0].path
    text = _removed(parts, text_of(path, data), text_of(path, original))
    if "".join(text.split()) in ("", "{}") and (made or (isinstance(parts[0], OwnFile) and original is None)):
        return None
    return bytes_of(text, data)
