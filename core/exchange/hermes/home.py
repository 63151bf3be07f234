"""Reading a Hermes Agent home: its skills with their standing, its archive and its memories."""

import json
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import yaml
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from ... import limits
from ...errors import Action, InvalidError
from ...skills.names import leaf_of
from ...store.files import entries, holds_skill, skips_folder
from ...store.layout import DATABASE, MEMORY_FILES
from ...text.phrases import counted, some
from ..packages import Incoming, IncomingEntry, Package, entries_in, read_small, read_text
from ..reading.reader import read_folder

Record = dict[str, Any]

_STATE_FILES = (".usage.json", ".bundled_manifest", ".curator_state", ".hub")
_CLASH_SUFFIX = re.compile(r"-\d{14}$")
_COUNT = TypeAdapter[int](NonNegativeInt)
_MOST_USES = 2**31
_LEFT = {
    "config.yaml": "If you changed Hermes' curator or memory limits, set [curator] and [memory] in config.toml.",
    "state.db": f"{Action('dream create --source')} reads the conversations in it.",
    "profiles": "Each folder in it is a Hermes home. Import those that you want.",
}


def is_hermes_skills(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in _STATE_FILES)


def is_hermes_home(folder: Path) -> bool:
    """Whether a folder is laid out as a Hermes home. Skillkeep's own is, and is read the same way."""
    signs = [*MEMORY_FILES.values(), "skills/.archive", DATABASE]
    return is_hermes_skills(folder / "skills") or any(os.path.lexists(folder / name) for name in signs)


def read_hermes_home(home: Path, now: float) -> Incoming:
    incoming = read_hermes_skills(home / "skills", now)
    for target, file in MEMORY_FILES.items():
        incoming.memories += [IncomingEntry(target, text) for text in entries_in(read_text(home / file), target)]
    # First, since a long list of warnings is cut.
    incoming.warnings[:0] = _left_in(home)
    return incoming


def _left_in(home: Path) -> list[str]:
    left = [f"Not imported: {name}. {instead}" for name, instead in _LEFT.items() if os.path.exists(home / name)]
    if config := read_small(home / "config.yaml"):
        left += _unread_settings(config)
    if waiting := len(list(home.glob("pending/*/*.json"))):
        left.append(f"Not imported: {counted(waiting, 'write')} in pending/. Decide each in Hermes, and import again.")
    if os.path.exists(home / DATABASE):
        left.append(
            f"{home} is a Skillkeep home. Its archive, history, origins, pins and projects' memory do not come: "
            f"{Action('backup')} moves a whole home."
        )
    return left


def read_hermes_skills(folder: Path, now: float) -> Incoming:
    usage = _records(_json(folder / ".usage.json"))
    hub = _records(_json(folder / ".hub" / "lock.json").get("installed"))
    incoming, archive = read_folder(folder), read_folder(folder / ".archive")
    for package in archive.packages:
        package.id, package.state = _CLASH_SUFFIX.sub("", package.id), "archived"
    incoming.add(archive)
    if descriptions := list(_category_descriptions(folder)):
        incoming.warnings.insert(0, f"Not imported: {some(descriptions, 5)}. A category has no description here.")
    # Hermes keeps one record for a name. It is the live skill's, or else that of the latest copy in the archive.
    claimed: set[str] = set()
    live = [package for package in incoming.packages if package.state != "archived"]
    for package in live + archive.packages[::-1]:
        keys = [key for key in dict.fromkeys([package.id, package.name, leaf_of(package.id)]) if key in usage]
        records = [usage[key] for key in keys]
        _set_standing(package, records, hub)
        if unclaimed := [usage[key] for key in keys if key not in claimed]:
            _set_activity(package, unclaimed, now)
        claimed.update(keys)
    return incoming


def _category_descriptions(root: Path, prefix: str = "") -> Iterator[str]:
    for entry in entries(f"{root}/{prefix}"):
        if entry.name == "DESCRIPTION.md":
            yield prefix + entry.name
        elif entry.is_dir(follow_symlinks=False) and prefix.count("/") < limits.FOLDER_DEPTH:
            is_category = not (skips_folder(entry.name) or holds_skill(entry.path))
            yield from _category_descriptions(root, f"{prefix}{entry.name}/") if is_category else ()


def _set_standing(package: Package, records: list[Record], hub: dict[str, Record]) -> None:
    by_path = next((entry for entry in hub.values() if entry.get("install_path") == package.id), None)
    by_name = hub.get(package.name)
    if by_name and by_name.get("install_path") and package.state != "archived":
        by_name = None
    makers = [record.get("created_by") for record in records]
    if (entry := by_path or by_name) is not None or "installed" in makers:
        package.origin = "installed"
        package.source = json.dumps({"format": 1, "hermes_hub": str((entry or {}).get("identifier", package.name))})
    elif "agent" in makers or any(record.get("agent_created") is True for record in records):
        package.origin = "agent"
    if package.state != "archived":
        package.pin = "locked" if any(record.get("pinned") is True for record in records) else ""
        package.state = "stale" if records and all(record.get("state") == "stale" for record in records) else "active"


def _set_activity(package: Package, records: list[Record], now: float) -> None:
    """Adds up a skill's records of use, since Hermes keeps one for each name that it was opened by."""
    package.uses = min(sum(_use_count(package, record) for record in records), _MOST_USES)
    package.last_used_at = max(_times(records, "last_used_at", now), default=None)
    touches = ("created_at", "last_patched_at", "last_viewed_at")
    package.since = max((time for key in touches for time in _times(records, key, now)), default=None)


def _use_count(package: Package, record: Record) -> int:
    """Reads a count that was saved as 3, 3.0 or "3". Anything else counts as no use, and the package gets a warning."""
    saved = record.get("use_count") or 0
    try:
        return _COUNT.validate_python(saved)
    except ValidationError:
        package.warnings.append(f"{package.id}: the use_count {saved!a:.40} in .usage.json is no count, so 0 is used.")
        return 0


def _times(records: list[Record], key: str, now: float) -> list[float]:
    found: list[float] = []
    for record in records:
        try:
            time = datetime.fromisoformat(record[key])
        except (KeyError, TypeError, ValueError):
            continue
        found.append(min(max(time.replace(tzinfo=time.tzinfo or UTC).timestamp(), 0), now))
    return found


def _json(path: Path) -> Record:
    """Reads a state file. A damaged one stops the import, or every pin and origin would be lost."""
    data = read_small(path)
    try:
        value: object = json.loads((data or b"").strip() or b"{}")
        if not isinstance(value, dict):
            raise ValueError("it holds no object")
    except (ValueError, RecursionError) as error:
        raise InvalidError(
            f"{path} is not valid JSON ({error}). Nothing was imported.",
            "Mend it, or rename it to import the skills without their origins, pins and counts.",
        ) from error
    return cast(Record, value)


def _records(value: object) -> dict[str, Record]:
    items = cast(Record, value).items() if isinstance(value, dict) else ()
    return {key: cast(Record, record) for key, record in items if isinstance(record, dict)}


def _unread_settings(config: bytes) -> list[str]:
    try:
        skills: Any = yaml.safe_load(config)["skills"]
        external, disabled = skills.get("external_dirs"), skills.get("disabled")
    except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return []
    notes: list[str] = []
    if external:
        notes.append("Hermes also loads its skills.external_dirs. Import each, or add it to roots in config.toml.")
    if disabled:
        notes.append(
            f"The skills named in Hermes' skills.disabled are served here. {Action('archive NAME')} retires one."
        )
    return notes
