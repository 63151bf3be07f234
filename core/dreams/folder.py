"""A dream's folder: reading it, writing it so that a crash never leaves half a file, and the copies kept in it."""

import itertools
import json
import os
import re
import secrets
import shutil
import stat
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ValidationError

from .. import limits
from ..errors import Action, InvalidError, RefusedError, StorageError
from ..store.files import TEMPORARY, read_bytes, stamp_of
from ..store.journal.draft import Draft
from ..text.encoding import decode
from .records import FORMAT, Manifest, Proposal, Source

MANIFEST, REPORT, SOURCES, PROPOSALS = "manifest.json", "REPORT.md", "sources.jsonl", "proposals.jsonl"
BACKUP_MARK = ".skillkeep-backup"

_LARGEST_FILE = 8 * limits.SKILL_BYTES
_Stored = TypeVar("_Stored", bound=BaseModel)


class DamagedDreamError(InvalidError):
    """A dream's files cannot be understood. It can still be discarded."""


def is_dream(folder: Path) -> bool:
    """Whether a folder is laid out as a dream, ours or hermes-dreaming's."""
    return sum(os.path.lexists(folder / name) for name in (MANIFEST, PROPOSALS, SOURCES)) >= 2


def is_output(folder: Path) -> bool:
    return is_dream(folder) or os.path.lexists(folder / BACKUP_MARK)


def dreams_in(root: Path) -> list[Path]:
    return [root / name for name in sorted(names_in(root)) if is_dream(root / name)]


def version_of(root: Path) -> int:
    """A number that changes with the names in a folder. It is 0 when that cannot be told."""
    try:
        status = os.stat(root)
    except OSError:
        return 0
    return stamp_of(status)


def names_in(root: Path) -> list[str]:
    try:
        return [name for name in os.listdir(root) if not name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise StorageError(f"Cannot list {root}: {error.strerror}.", "Check its permissions.") from error


def read_manifest(folder: Path) -> Manifest:
    fields = _parse(folder, MANIFEST, _text(folder, MANIFEST))
    if "artifact_id" in fields:
        raise RefusedError(
            f"{folder} was made by hermes-dreaming, and is left as it is.",
            "{} stages its pending proposals as a dream.",
            Action("import", folder),
        )
    if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
        raise RefusedError(
            f"{folder} was written by a newer Skillkeep (format {fields['format']}).", "Upgrade Skillkeep."
        )
    return _checked(Manifest, folder, MANIFEST, fields)


def read_proposals(folder: Path) -> list[Proposal]:
    proposals = _lines(Proposal, folder, PROPOSALS)
    if len({proposal.id for proposal in proposals}) < len(proposals):
        raise _damaged(folder, PROPOSALS, "two proposals have one id")
    if len(proposals) > limits.DREAM_PROPOSALS:
        raise _damaged(folder, PROPOSALS, f"it is past the limit of {limits.DREAM_PROPOSALS} proposals")
    return sorted(proposals, key=lambda proposal: int(proposal.id[1:]))


def read_sources(folder: Path) -> list[Source]:
    return _lines(Source, folder, SOURCES)


def write_dream(
    folder: Path, manifest: Manifest, proposals: Sequence[Proposal], sources: Sequence[Source], report: str
) -> None:
    files = {
        PROPOSALS: _as_lines(proposals),
        SOURCES: _as_lines(sources),
        MANIFEST: json.dumps(manifest.model_dump(mode="json"), indent=2, ensure_ascii=False) + "\n",
        REPORT: report,
    }
    temporary = f"{TEMPORARY}{secrets.token_hex(4)}"
    with explained(folder):
        if os.path.isdir(folder):
            for name, text in files.items():
                try:
                    _write(folder / temporary, text)
                    os.replace(folder / temporary, folder / name)
                finally:
                    with suppress(OSError):
                        os.unlink(folder / temporary)
            return
        building = folder.parent / temporary
        try:
            building.mkdir(parents=True)
            for name, text in files.items():
                _write(building / name, text)
            os.rename(building, folder)
        finally:
            shutil.rmtree(building, ignore_errors=True)


def back_up(draft: Draft, parent: Path) -> Path | None:
    """Copies the files that a draft changes into the first free folder of `parent`, `parent-2`, and so on.

    Revert never needs the copies; people may.
    """
    copies = dict(_originals(draft))
    if not copies:
        return None
    with explained(parent):
        names = (parent.with_name(f"{parent.name}-{number}") for number in itertools.count(2))
        folder = next(path for path in itertools.chain([parent], names) if not os.path.lexists(path))
        folder.mkdir(parents=True)
        (folder / BACKUP_MARK).touch()
        for path, (data, mode) in copies.items():
            # A link may lead to a file outside the home. Its copy still lies in the backup.
            target = folder.joinpath(*(part for part in re.split(r"[/\\:]", path) if part not in ("", ".", "..")))
            target.parent.mkdir(parents=True, exist_ok=True)
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
            with open(os.open(target, flags, stat.S_IMODE(mode)), "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
    return folder


def _originals(draft: Draft) -> Iterator[tuple[str, tuple[bytes, int]]]:
    for key, skill in draft.before.items():
        if draft.after[key].place != skill.place:
            for file in draft.files(skill):
                if (data := draft.read(skill, file)) is not None:
                    side = draft.side(skill, file)
                    yield skill.path_of(file), (data, side[0].mode if side and not side[0].is_link else 0o600)
    contents = draft.contents()
    for edit in draft.edits():
        if edit.old and not edit.old.is_link:
            skill = draft.before.get(edit.skill)
            path = skill.path_of(edit.file) if skill and not os.path.isabs(edit.file) else edit.path
            yield path, (contents[edit.old.hash], edit.old.mode)


@contextmanager
def explained(folder: Path) -> Generator[None]:
    """Turns a failure to write into an error that names the folder."""
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write {folder}: {error.strerror or error}.",
            "Check that it is a writable folder on a disk with room.",
        ) from error


def _write(path: Path, text: str) -> None:
    with open(path, "xb") as file:
        # In JSON, a backslash escape of a lone surrogate reads back as that surrogate.
        file.write(text.encode("utf-8", "backslashreplace"))
        file.flush()
        os.fsync(file.fileno())


def _as_lines(records: Iterable[BaseModel]) -> str:
    text = "".join(json.dumps(one.model_dump(mode="json"), ensure_ascii=False) + "\n" for one in records)
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")


def _text(folder: Path, name: str) -> str:
    try:
        return decode(read_bytes(str(folder / name), _LARGEST_FILE, name)).text
    except (OSError, InvalidError) as error:
        raise _damaged(folder, name, getattr(error, "strerror", None) or "it is not a file of a fit size") from error


def _lines(kind: type[_Stored], folder: Path, name: str) -> list[_Stored]:
    numbered = ((f"{name}:{number}", line) for number, line in enumerate(_text(folder, name).split("\n"), 1))
    return [_checked(kind, folder, place, _parse(folder, place, line)) for place, line in numbered if line.strip()]


def _parse(folder: Path, place: str, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise _damaged(folder, place, "it is not valid JSON") from error
    if not isinstance(value, dict):
        raise _damaged(folder, place, "it is not a JSON object")
    return cast(dict[str, Any], value)


def _checked(kind: type[_Stored], folder: Path, place: str, fields: dict[str, Any]) -> _Stored:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(folder, place, f"{'.'.join(map(str, first['loc']))[:80]}: {first['msg']}") from error


def _damaged(folder: Path, place: str, why: str) -> DamagedDreamError:
    return DamagedDreamError(
        f"{folder / place} cannot be used: {why}. Nothing was changed.",
        "Put the file back as it was, or run {}.",
        Action("dream discard", folder),
    )
