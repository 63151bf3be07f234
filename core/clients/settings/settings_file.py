"""Another program's settings file, edited in place.

An edit is a splice, so that every other byte stays. It is used only if the result parses to exactly what was meant.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

from ...errors import InvalidError
from ..files import read, text_of
from . import edit_json, edit_toml, edit_yaml

Keys = Sequence[str | int]
Table = dict[str, Any]

_MEND = "Mend it and try again."
_FORMATS = {".toml": ("TOML", edit_toml), ".yaml": ("YAML", edit_yaml)}


def table(value: object) -> Table:
    return cast(Table, value) if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return cast(list[Any], value) if isinstance(value, list) else []


@dataclass(frozen=True, slots=True)
class SettingsFile:
    path: Path
    text: str
    data: Table

    @classmethod
    def load(cls, path: Path) -> Self:
        """A file that does not exist has no settings."""
        return cls.parse(path, text_of(path, read(path)))

    @classmethod
    def parse(cls, path: Path, text: str) -> Self:
        name, editor = _FORMATS.get(path.suffix, ("JSON", edit_json))
        try:
            data = editor.parse(text)
        except (ValueError, RecursionError) as error:
            raise InvalidError(f"Cannot parse {path} as {name} ({error}).", _MEND) from error
        if not isinstance(data, dict):
            raise InvalidError(f"Cannot parse {path}: it should hold keys and their values.", _MEND)
        return cls(path, text, cast(Table, data))

    def get(self, keys: Keys) -> Any:
        value: Any = self.data
        for key in keys:
            value = _inner(value, key)
        return value

    def put(self, keys: Keys, value: Any) -> Self:
        """Sets a value. A number among the keys is an item of a list, and the list's length adds one at its end."""
        wanted = copy.deepcopy(self.data)
        parent = self._parent(wanted, keys)
        if keys[-1] == len(parent):
            parent.append(value)
        else:
            parent[keys[-1]] = value
        return self._first_true(self._editor().put(self.text, keys, value), wanted, keys)

    def drop(self, keys: Keys) -> Self:
        wanted = copy.deepcopy(self.data)
        del self._parent(wanted, keys)[keys[-1]]
        return self._first_true(self._editor().drop(self.text, keys), wanted, keys)

    def tidied(self, keys: Sequence[str], before: Self) -> Self:
        """Puts the collections along `keys` that are now empty back as they were `before`."""
        document = self
        for depth in range(len(keys), 0, -1):
            here, key = keys[:depth], keys[depth - 1]
            if document.get(here) or key not in table(document.get(here[:-1])):
                continue
            # One that holds a comment, or cannot be edited safely, does no harm where it is.
            with suppress(InvalidError):
                if key not in table(before.get(here[:-1])):
                    document = document.drop(here)
                elif before.get(here) in ({}, []) and document.get(here) is None:
                    document = document.put(here, before.get(here))
        return document

    def _editor(self) -> Any:
        return _FORMATS.get(self.path.suffix, ("JSON", edit_json))[1]

    def _parent(self, data: Any, keys: Keys) -> Any:
        """The collection that holds the last key. Each on the way is copied, since a YAML alias may share it."""
        for depth, key in enumerate(keys[:-1]):
            kind = list if isinstance(keys[depth + 1], int) else dict
            if _inner(data, key) is not None and not isinstance(data[key], kind):
                shape = "a list" if kind is list else "keys and their values"
                raise InvalidError(f"In {self.path}, {_dotted(keys[: depth + 1])} should hold {shape}.", "Mend it.")
            data[key] = kind(_inner(data, key) or ())
            data = data[key]
        return data

    def _first_true(self, candidates: Iterator[str], wanted: Table, keys: Keys) -> Self:
        """The first of the edited texts that parses to the wanted data."""
        with suppress(ValueError, LookupError, TypeError):
            for text in candidates:
                with suppress(InvalidError):
                    edited = self.parse(self.path, text)
                    if _pruned(edited.data, keys[:-1]) == _pruned(wanted, keys[:-1]):
                        return edited
        raise InvalidError(
            f"Cannot change {_dotted(keys)} in {self.path} without touching the rest: a key stands twice, or an alias "
            "shares it.",
            "Write that part out once, plainly, and try again.",
        )


def _inner(value: object, key: str | int) -> Any:
    return table(value).get(key) if isinstance(key, str) else next(iter(items(value)[key:]), None)


def _dotted(keys: Keys) -> str:
    return ".".join(key for key in keys if isinstance(key, str))


def _pruned(data: Any, keys: Keys) -> Any:
    """The data without the empty collections along `keys`, which one format keeps and another drops or makes null."""
    if not keys or not isinstance(data, dict):
        return data
    rest = dict(cast(dict[Any, Any], data))
    inner = _pruned(rest.pop(keys[0], None), keys[1:])
    return rest | {keys[0]: inner} if inner else rest
