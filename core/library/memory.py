"""What agents remember: their own notes, the user's profile and facts."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from .. import limits
from ..config import MemorySettings
from ..errors import InvalidError, NotFoundError, StorageError
from ..skills.hazards import hazards
from ..skills.secrets import refuse_secrets
from ..skills.text import Decoded, decode, is_binary, with_line_feeds
from ..store.files import read_bytes
from .memory_entries import SEPARATOR, Entry, Facts, Notes, as_fact, canonical
from .wording import counted, some

if TYPE_CHECKING:
    from ..store.draft import Draft
    from .operations import MemoryOperation, MemoryTarget

MEMORY_FILES: "dict[MemoryTarget, str]" = {
    "memory": "memories/MEMORY.md",
    "user": "memories/USER.md",
    "fact": "memories/facts.jsonl",
}

_READ_BYTES = 16 * limits.MIB
_LISTED_CHARACTERS = 6_000
_ECHOED_CHARACTERS = 2_500


def file_name(target: "MemoryTarget") -> str:
    return MEMORY_FILES[target].rpartition("/")[2]


def read_text(home: Path, target: "MemoryTarget") -> str:
    """Empty when there is no such file. Raises when there is one that cannot be read."""
    return _decoded(read_data(home, target), target).text


def read_data(home: Path, target: "MemoryTarget") -> bytes:
    file = MEMORY_FILES[target]
    try:
        return read_bytes(str(home / file), _READ_BYTES, file)
    except FileNotFoundError:
        _refuse_broken_link(home, target)
        return b""
    except OSError as error:
        raise StorageError(f"{file} cannot be read: {error.strerror}. Check its permissions.") from error


def _refuse_broken_link(home: Path, target: "MemoryTarget") -> None:
    """Its target may be on a disk that is not mounted."""
    path = home / MEMORY_FILES[target]
    if any(os.path.islink(link) and not os.path.exists(link) for link in (path, path.parent)):
        raise StorageError(f"{MEMORY_FILES[target]} cannot be read: its link leads nowhere. Mend or remove the link.")


def read_entries(home: Path, target: "MemoryTarget") -> list[str]:
    return _texts(_form(target, read_text(home, target)))


def unreadable_facts(text: str) -> str:
    """A warning about the lines of facts.jsonl that are no facts. Empty when there are none."""
    lines = enumerate(with_line_feeds(text).split("\n"), 1)
    broken = [str(number) for number, line in lines if line.strip() and as_fact(line.strip()) is None]
    if not broken:
        return ""
    where = f"Line {broken[0]} is" if len(broken) == 1 else f"Each of lines {some(broken, 5)} is"
    return f"{where} not a JSON object, so it is read as text. Write one whole object on each line."


def newest_facts(home: Path, characters: int) -> str:
    """The latest whole facts that fit, oldest first. One that is longer than all the room hides no other."""
    kept: list[str] = []
    room = characters + 1
    for fact in reversed(read_entries(home, "fact")):
        if len(fact) > characters:
            continue
        if (room := room - len(fact) - 1) < 0:
            break
        kept.append(fact)
    return "\n".join(reversed(kept))


def size_of(entries: list[str], target: "MemoryTarget") -> int:
    """In characters with the separators, as Hermes Agent counts. Facts count in bytes."""
    if target == "fact":
        return sum(len(entry.encode("utf-8", "replace")) + 1 for entry in entries)
    return len(SEPARATOR.join(entries))


def limit_of(target: "MemoryTarget", settings: MemorySettings) -> int:
    return {"memory": settings.memory_limit, "user": settings.user_limit, "fact": limits.FACTS_BYTES}[target]


def usage(entries: list[str], target: "MemoryTarget", settings: MemorySettings) -> str:
    count = counted(len(entries), "entry", "entries")
    return (
        f"{file_name(target)}: {count}, {size_of(entries, target):,} of {limit_of(target, settings):,} {_unit(target)}."
    )


def joined(entries: list[str], target: "MemoryTarget") -> str:
    return ("\n" if target == "fact" else SEPARATOR).join(entries)


def apply_memory(draft: "Draft", operation: "MemoryOperation", warnings: list[str]) -> str:
    """Makes the edit in the draft and says what it did: a line with no content, then the entry before and after."""
    target, name = operation.target, file_name(operation.target)
    data = draft.read(None, MEMORY_FILES[target])
    if data is None:
        _refuse_broken_link(draft.home, target)
    decoded = _decoded(data or b"", target)
    form = _form(target, decoded.text, decoded.newline)
    if operation.action == "add":
        text, note = _add(form, _content(form, operation), name)
    elif operation.action == "replace":
        content = _content(form, operation)
        entry = _pick(form, operation.old_text, name)
        text, note = _replace(form, entry, content, name)
        if 2 * max(len(content), len(operation.old_text or "")) < len(entry.text):
            warnings.append("content took the place of the whole entry. If more of it should stay, replace it again.")
    else:
        entry = _pick(form, operation.old_text, name)
        text, note = form.removed(entry), f"Removed an entry from {name}.\nBefore: {_echo(entry.text)}"
    if text != decoded.text:
        if not decoded.holds(text):
            raise StorageError(
                f"{name} is not UTF-8 and cannot hold that text, so nothing was saved. "
                "A person can convert it with `skillkeep doctor --fix`."
            )
        draft.write(None, MEMORY_FILES[target], decoded.encode(text))
        if operation.action != "remove":
            warnings += [f"The new entry of {name}: {hazard}" for hazard in hazards(operation.content or "")]
    return note


def check_memory(draft: "Draft", settings: MemorySettings) -> None:
    """Refuses a file that would end past its limit, unless it has not grown."""
    changes = {change.file: change for change in draft.changes() if change.skill is None}
    for target, file in MEMORY_FILES.items():
        if (change := changes.get(file)) is None:
            continue
        old, new = (_texts(_form(target, decode(data or b"").text)) for data in (change.old, change.new))
        size, limit = size_of(new, target), limit_of(target, settings)
        if size > max(limit, size_of(old, target)):
            unit, setting = _unit(target), "" if target == "fact" else f", or a person can raise {target}_limit"
            named = f"{limit // limits.MIB} MiB" if target == "fact" else f"{limit:,}"
            raise InvalidError(
                f"{file_name(target)} is full: it would have {size:,} {unit}, which is {size - limit:,} past the limit "
                f"of {named}. Nothing was saved. Shorten the text, or remove or shorten entries and add it in one "
                f"call with `operations`{setting}. {_listing(old)}"
            )


def _add(form: Notes, content: str, name: str) -> tuple[str, str]:
    old = form.superseded(content)
    if not old:
        return form.added(content), f"Added an entry to {name}.\nAfter: {_echo(content)}"
    if old[-1].text == content or canonical(old[-1].text) == content:
        return form.text, f"{name} already has that entry."
    note = f"Replaced the fact of that type and key in {name}.\nBefore: {_echo(old[-1].text)}\nAfter: {_echo(content)}"
    return _without(form, old).added(content), note


def _replace(form: Notes, entry: Entry, content: str, name: str) -> tuple[str, str]:
    if entry.text == content:
        return form.text, f"{name} already has that entry."
    note = f"Replaced a whole entry in {name}.\nBefore: {_echo(entry.text)}\nAfter: {_echo(content)}"
    others = [other for other in form.superseded(content) if other != entry]
    if isinstance(form, Facts):
        note += "".join(f"\nAlso replaced, for its type and key: {_echo(other.text)}" for other in others[:3])
        return _without(form, [entry, *others]).added(content), note
    return form.removed(entry) if others else form.replaced(entry, content), note


def _without(form: Notes, entries: list[Entry]) -> Notes:
    for entry in sorted(entries, key=lambda entry: -entry.start):
        form = type(form)(form.removed(entry), form.newline)
    return form


def _content(form: Notes, operation: "MemoryOperation") -> str:
    content = with_line_feeds(operation.content or "").lstrip("\ufeff").strip()
    if not content:
        more = " To drop an entry, use remove." if operation.action == "replace" else ""
        raise InvalidError(f"{operation.action} needs content: the whole new entry.{more}")
    entry = form.parsed(content)
    # Measured on its own, since a file whose start is such text would no longer be read.
    if "\0" in entry or is_binary(entry.encode("utf-8", "replace")):
        raise InvalidError("content holds NUL bytes or other binary data. Send plain text.")
    held = form.text if operation.action == "replace" else ""
    refuse_secrets(content, held, "the entry")
    refuse_secrets(entry, held, "the entry")
    # In a fact, what marks a value as a credential is the value of its `key`.
    if (fact := as_fact(entry)) and isinstance(value := fact.get("value"), str) and value not in held:
        refuse_secrets(f"{fact.get('key')}: {value}", "", "the entry")
    return entry


def _pick(form: Notes, old_text: str | None, name: str) -> Entry:
    """An entry that equals the text wins over those that only contain it."""
    wanted = with_line_feeds(old_text or "").strip()
    if not wanted:
        raise InvalidError(f"old_text is needed: a few words that pick one entry of {name}. {_listing(_texts(form))}")
    found = form.exactly(wanted) or form.containing(wanted)
    if not found:
        raise NotFoundError(f"No entry of {name} contains that text. Copy it from one. {_listing(_texts(form))}")
    texts = list(dict.fromkeys(entry.text for entry in found))
    if len(texts) > 1:
        raise InvalidError(
            f"That text is in {len(texts)} entries of {name}, so nothing was changed. Give more of the one you mean. "
            + _listing(texts, "They are")
        )
    return found[0]


def _listing(entries: list[str], start: str = "Its entries are") -> str:
    if not entries:
        return "It has no entries."
    lines: list[str] = []
    room = _LISTED_CHARACTERS
    for entry in entries:
        lines.append(f"- {_echo(entry)} ({len(entry):,} characters)")
        if (room := room - len(lines[-1])) < 0 and len(lines) < len(entries):
            lines.append(f"…and {len(entries) - len(lines):,} more, which a read shows.")
            break
    return "\n".join([f"{start}:", *lines])


def _echo(entry: str) -> str:
    return entry if len(entry) <= _ECHOED_CHARACTERS else entry[:_ECHOED_CHARACTERS] + "…"


def _decoded(data: bytes, target: "MemoryTarget") -> Decoded:
    decoded = decode(data)
    if "\0" in decoded.text or is_binary(data) or (decoded.damaged and decoded.encoding != "utf-8"):
        raise StorageError(
            f"{MEMORY_FILES[target]} cannot be read: it is not text, as after a crash. It was left as it is. "
            "Mend it by hand, or find the edit with `skillkeep log` and undo it."
        )
    return decoded


def _form(target: "MemoryTarget", text: str, newline: str = "\n") -> Notes:
    return (Facts if target == "fact" else Notes)(text, newline)


def _texts(form: Notes) -> list[str]:
    return [entry.text for entry in form.entries()]


def _unit(target: "MemoryTarget") -> str:
    return "bytes" if target == "fact" else "characters"
