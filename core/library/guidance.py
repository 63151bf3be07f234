"""Approved tool-use guidance: one Markdown file per model or family, and the text that agents get."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from ..errors import InvalidError, StorageError
from ..store.files import is_stray_copy
from ..store.layout import GUIDANCE
from ..text.encoding import decode
from ..text.quoting import passage
from .memory_entries import merge_markers

GUIDANCE_CHARACTERS = 1500
GENERAL_RULE = "Carry out the plan, and plan again only when something has changed."

_NAME_BYTES = 240
_READ_BYTES = 64 * 1024
_UNSAFE_START = re.compile(r"\.|(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


def model_key(model: str) -> str:
    """A model's name as guidance is filed under it. Case is dropped because some filesystems drop it."""
    key = model.strip().lower()
    if not key or not key.isprintable() or "*" in key[:-1]:
        raise InvalidError(
            f"{model[:80]!r} is not a model's name.", "Give one like qwen3:8b, or a family's prefix and *, like qwen3*."
        )
    if len(quote(key, safe="")) > _NAME_BYTES:
        raise InvalidError(
            f"The model's name is too long for a file name ({_NAME_BYTES} bytes).", "Use a prefix and *."
        )
    return key


def covers(key: str, model: str) -> bool:
    model = model.strip().lower()
    return model.startswith(key[:-1]) if key.endswith("*") else key == model


def approved(home: Path) -> dict[str, Path]:
    """Each model or family that has guidance, and its file."""
    try:
        with os.scandir(home / GUIDANCE) as entries:
            names = sorted(e.name for e in entries if e.name.endswith(".md") and e.name[0] != "." and os.path.isfile(e))
    except OSError:
        return {}
    return {unquote(name[:-3]).lower(): home / GUIDANCE / name for name in names if not is_stray_copy(name)}


def guidance_path(home: Path, model: str) -> str:
    """Where that model's own guidance is or would be, relative to the home."""
    key = model_key(model)
    if existing := approved(home).get(key):
        return f"{GUIDANCE}/{existing.name}"
    name = quote(key, safe="")
    if _UNSAFE_START.match(name):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    return f"{GUIDANCE}/{name}.md"


def key_in_force(home: Path, model: str) -> str | None:
    """Whose guidance a model gets: its own, else the longest prefix's. Texts are measured alone, so never mixed."""
    keys = [key for key in approved(home) if covers(key, model)]
    return max(keys, key=lambda key: (not key.endswith("*"), len(key)), default=None)


def approved_text(home: Path, model: str) -> str:
    """The approved guidance in force for a model, or nothing."""
    path = approved(home).get(key_in_force(home, model) or "")
    if path is None:
        return ""
    try:
        with path.open("rb") as file:
            data = file.read(_READ_BYTES)
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error
    if merge_markers(text := decode(data).text):
        # The file holds both sides' texts, and nobody has measured them together.
        raise InvalidError(f"A merge left conflict markers in {path}.", "Keep one side, and remove them.")
    return text.strip()


def as_delivered(text: str) -> str:
    """The block that agents get, and that benchmarks measure."""
    return "\n".join(
        filter(None, ["## Tool-use guidance", passage(text), f"General rule (not measured): {GENERAL_RULE}"])
    )


def guidance_for(home: Path, model: str | None) -> str:
    """The guidance block for a model. A file that cannot be read is named in it, and never stops a handshake."""
    try:
        return as_delivered(approved_text(home, model) if model else "")
    except (StorageError, InvalidError) as error:
        return as_delivered(f"(The guidance for {model} was left out. {error})")


def model_of_client(clients: Mapping[str, str], client: str | None) -> str | None:
    """The model that `[guidance.clients]` gives for the name that a client reports. The longest prefix wins."""
    names = [name for name in clients if client and client.lower().startswith(name.lower())]
    return clients[max(names, key=len)] if names else None
