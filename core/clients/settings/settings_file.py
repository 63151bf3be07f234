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
    def parse(cls, path: Path, text: str) -> Self:
        name, editor = _FORMATS.get(path.suffix, ("JSON", edit_json))
        try:
            data = editor.parse(text)
        except (ValueError, RecursionError) as error:
            raise InvalidError(f"Cannot parse {path} as {name} ({error}).", _MEND) from error
        if not isinstance(data, dict):
            raise InvalidError(f"Cannot parse {path}: it should hold keys and their values.", _MEND)
        return cls(path, text, cast(Table, data))

    def get(self, keys: Sequence[str]) -> Any:
        value: Any = self.data
        for key in keys:
            value = table(value).get(key)
        return value

    def put(self, keys: Keys, value: Any) -> Self:
        wanted = copy.deepcopy(self.data)
        parent = self._parent(wanted, keys)
        if isinstance(keys[-1], int):
            parent.append(value)
        else:
            parent[keys[-1]] = value
        return self._first_true(self._editor().put(self.text, keys, value), wanted, keys)

    def drop(self, keys: Keys) -> Self:
        wanted = copy.deepcopy(self.data)
        del self._parent(wanted, keys)[keys[-1]]
        return self._first_true(self._editor().drop(self.text, keys), wanted, keys)

    def _editor(self) -> Any:
        return _FORMATS.get(self.path.suffix, ("JSON", edit_json))[1]

    def _parent(self, data: Any, keys: Keys) -> Any:
        """The collection that holds the last key. Each on the way is copied, since a YAML alias may share it."""
        for depth, key in enumerate(keys[:-1]):
            kind = list if isinstance(keys[depth + 1], int) else dict
            if data.get(key) is not None and not isinstance(data[key], kind):
                shape = "a list" if kind is list else "keys and their values"
                raise InvalidError(f"In {self.path}, {_dotted(keys[: depth + 1])} should hold {shape}.", "Mend it.")
            data[key] = kind(data.get(key) or ())
            data = data[key]
        return data

    def _first_true(self, candidates: Iterator[str], wanted: Table, keys: Keys) -> Self:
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


def _dotted(keys: Keys) -> str:
    return ".".join(key for key in keys if isinstance(key, str))


def _pruned(data: Any, keys: Keys) -> Any:
    """The data without the empty collections along `keys`, which one format keeps and another drops or makes null."""
    if not keys or not isinstance(data, dict):
        return data
    rest = dict(cast(dict[Any, Any], data))
    inner = _pruned(rest.pop(keys[0], None), keys[1:])
    return rest | {keys[0]: inner} if inner else rest
