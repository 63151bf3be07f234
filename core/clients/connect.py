"""Plans the edits that connect or disconnect a client. Every file's new bytes are known before any is written."""

import difflib
import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..store.records import digest_of
from ..text.credentials import mask
from .entries import Target, described
from .files import FileWrite, bytes_of, missing_folders, perform, read, remove_empty, text_of
from .known import NAME, Client
from .parts import OwnFile, Part, parts_to_add, parts_to_remove
from .receipts import Receipt, Touched, read_receipt, receipt_path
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

    def carry_out(self) -> None:
        steps = [*self.first, *(change.step for change in self.changes), *self.last]
        perform([step for step in steps if step.old != step.new])
        remove_empty(self.folders)


def read_entry(client: Client, path: Path, data: bytes | None) -> Table:
    return table(SettingsFile.parse(path, text_of(path, data)).get((client.section, NAME)))


def plan_connect(home: Path, client: Client, project: Path | None, target: Target, flags: Sequence[str]) -> Plan:
    parts, plan = parts_to_add(client, project, target, flags), Plan()
    earlier_path, receipt = _find_receipt(home, client, project)
    path = receipt_path(home, client.name, client.settings_files(project)[0])
    for part in parts:
        old = read(part.path)
        new = bytes_of(part.add(text_of(part.path, old)), old)
        if part is parts[0]:
            plan.entry = read_entry(client, part.path, new)
        if new == old:
            continue
        touched = receipt.files.get(str(part.path))
        original = _without_ours(part, old, touched) if touched else old
        backup = None if original is None else _backup_path(part.path, touched, path if project else None)
        if backup:
            plan.first.append(FileWrite(backup, read(backup), original, private=True))
        receipt.files[str(part.path)] = Touched(
            written=digest_of(new),
            original=None if original is None else digest_of(original),
            backup=str(backup) if backup else None,
        )
        receipt.folders = sorted({*receipt.folders, *map(str, missing_folders(part.path))})
        private = part is parts[0] and not project
        plan.changes.append(PlannedFile(FileWrite(part.path, old, new, private), backup))
    launch = described(client, plan.entry).digest
    if plan.changes or (project and receipt.launch != launch):
        receipt.launch = launch
        plan.first.append(FileWrite(path, read(path), receipt.model_dump_json(indent=2).encode(), private=True))
        if os.path.realpath(earlier_path) != os.path.realpath(path):
            plan.last.append(FileWrite(earlier_path, read(earlier_path), None))
    return plan


def plan_disconnect(home: Path, client: Client, project: Path | None) -> Plan:
    path, receipt = _find_receipt(home, client, project)
    plan = Plan(folders=[Path(folder) for folder in receipt.folders])
    seen: set[str] = set()
    for part in sorted(parts_to_remove(client, project), key=lambda part: str(part.path) not in receipt.files):
        if (real := os.path.realpath(part.path)) in seen:
            continue
        seen.add(real)
        old, touched = read(part.path), receipt.files.get(str(part.path))
        new, original = _without_ours(part, old, touched), _original(touched)
        backup = None
        if touched and new == original and (new == old or digest_of(old or b"") == touched.written):
            if touched.backup and original is not None:
                plan.last.append(FileWrite(Path(touched.backup), original, None, private=True))
        elif new != old and (touched or not isinstance(part, OwnFile)):
            backup = _backup_path(part.path, touched, path if project else None)
            plan.first.append(FileWrite(backup, read(backup), old, private=True))
        if isinstance(part, OwnFile):
            plan.folders += [folder for folder in part.path.parents if client.folder / "plugins" in folder.parents]
        if part.path in client.settings_files(project):
            plan.entry = plan.entry or read_entry(client, part.path, new)
        if new != old:
            plan.changes.append(PlannedFile(FileWrite(part.path, old, new), backup))
    plan.last.append(FileWrite(path, read(path), None))
    plan.folders.append(path.parent)
    return plan


def _find_receipt(home: Path, client: Client, project: Path | None) -> tuple[Path, Receipt]:
    """Finds the receipt in the home that the entry serves, which may not be the home that was given."""
    files = client.settings_files(project)
    served = [described(client, read_entry(client, file, read(file))).home for file in files]
    # A project's file may come from anyone, so it does not get to say whose receipt is trusted.
    for folder in [home] if project else [*filter(None, served), home]:
        path = receipt_path(folder, client.name, files[0])
        if receipt := read_receipt(path):
            return path, receipt
    blank = Receipt(client=client.name, project=str(project) if project else None)
    return receipt_path(home, client.name, files[0]), blank


def _original(touched: Touched | None) -> bytes | None:
    """The bytes of a file's backup, or None if that is gone or was changed."""
    data = read(Path(touched.backup)) if touched and touched.backup else None
    return data if touched and data is not None and digest_of(data) == touched.original else None


def _without_ours(part: Part, data: bytes | None, touched: Touched | None) -> bytes | None:
    """A file's bytes without our part: the original ones, if nothing has changed since `connect`."""
    if data is None:
        return None
    original, made = _original(touched), touched is not None and touched.original is None
    if touched and digest_of(data) == touched.written and (made or original is not None):
        return original
    text = part.remove(text_of(part.path, data), text_of(part.path, original))
    if "".join(text.split()) in ("", "{}") and (made or (isinstance(part, OwnFile) and original is None)):
        return None
    return bytes_of(text, data)


def _backup_path(file: Path, touched: Touched | None, receipt: Path | None) -> Path:
    """Where a file is backed up: beside it or, for a project, beside the receipt, where git cannot pick up its keys."""
    if touched and touched.backup and _original(touched) is not None:
        return Path(touched.backup)
    base = receipt.with_name(f"{receipt.stem}-{file.name}") if receipt else file
    names = (Path(f"{base}.skillkeep-backup{f'-{number}' if number > 1 else ''}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
