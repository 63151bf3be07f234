"""What `connect` did, kept in the home so that `disconnect` can give the original files back."""

import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ..store.records import digest_of
from .known import NAME


class Touched(BaseModel):
    written: str
    """The hash of what `connect` left."""
    original: str | None
    """The hash of what it found, or None if it made the file."""
    backup: str | None


class Receipt(BaseModel):
    version: Literal[1] = 1
    client: str
    project: str | None = None
    launch: str = ""
    """A hash of what the entry named `skillkeep` starts or reaches. The entry itself may hold a key."""
    named: dict[str, str] = {}
    """The same for each entry with another name. They share the files, and so they share the receipt."""
    learning: str = ""
    """The config.toml that `--learn` edited."""
    files: dict[str, Touched] = {}
    folders: list[str] = []
    """The folders that `connect` made."""

    @property
    def launches(self) -> dict[str, str]:
        """The hash of each connected entry, by its name."""
        return ({NAME: self.launch} if self.launch else {}) | self.named

    def record(self, name: str, launch: str) -> None:
        """Notes an entry's hash. An empty one forgets the entry."""
        if name == NAME:
            self.launch = launch
        else:
            self.named = {other: hash for other, hash in (self.named | {name: launch}).items() if hash}


def receipt_path(home: Path, client: str, settings_file: Path) -> Path:
    """Where the receipt for one settings file lies. A client may have a file for each profile and project."""
    place = os.path.join(os.path.realpath(settings_file.parent), settings_file.name)
    return home / "clients" / f"{client}-{digest_of(os.fsencode(place))[:12]}.json"


def read_receipt(path: Path) -> Receipt | None:
    """Gives None for a damaged receipt too, since `disconnect` can take out what is ours without one."""
    try:
        return Receipt.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def all_receipts(home: Path) -> list[Receipt]:
    return list(filter(None, map(read_receipt, sorted((home / "clients").glob("*.json")))))
