"""What agents remember: their own notes, the user's profile and facts."""

import os
from contextlib import suppress
from pathlib import Path

from .. import limits
from ..config import MemorySettings
from ..errors import Action, InvalidError, SkillkeepError, StorageError
from ..store.files import read_bytes
from ..store.layout import MEMORIES, PROJECT_TARGETS, MemoryTarget, memory_files, memory_path
from ..text.encoding import IF_UTF16, Decoded, decode, is_binary, with_line_feeds
from ..text.phrases import counted, some
from .callers.access import Actor
from .memory_entries import SEPARATOR, Facts, Notes, as_fact, entry_text

_READ_BYTES = 16 * limits.MIB


def file_name(target: MemoryTarget, holder: str | None = None) -> str:
    return memory_path(target, holder).removeprefix(f"{MEMORIES}/")


def require_project_target(target: MemoryTarget) -> None:
    if target not in PROJECT_TARGETS:
        raise InvalidError(
            "The user profile is about the person, so a project has none.",
            "Use the target `memory` for what holds in one project, or leave the scope out.",
        )


def read_text(home: Path, target: MemoryTarget, holder: str | None = None) -> str:
    """A memory file's text, which is empty when there is no such file. One that cannot be read is an error."""
    return decode_memory(read_data(home, target, holder), target, holder).text


def read_data(home: Path, target: MemoryTarget, holder: str | None = None) -> bytes:
    file = memory_path(target, holder)
    try:
        return read_bytes(str(home / file), _READ_BYTES, file)
    except FileNotFoundError:
        refuse_broken_link(home, target, holder)
        return b""
    except OSError as error:
        raise StorageError(f"{file} cannot be read: {error.strerror}.", "Check its permissions.") from error


def refuse_broken_link(home: Path, target: MemoryTarget, holder: str | None = None) -> None:
    """Refuses to take a broken link for an empty file, since its target may be on a disk that is not mounted."""
    path = f"{home}/{memory_path(target, holder)}"
    links = {path, os.path.dirname(path), f"{home}/{MEMORIES}"}
    if any(os.path.islink(link) and not os.path.exists(link) for link in links):
        raise StorageError(
            f"{memory_path(target, holder)} cannot be read: its link leads nowhere.", "Mend or remove the link."
        )


def read_entries(home: Path, target: MemoryTarget, holder: str | None = None) -> list[str]:
    return form_of(target, read_text(home, target, holder)).texts()


def entries_for(home: Path, actor: Actor, project: str | None) -> list[str]:
    """Every entry and fact that an actor in a project is given, the project's first.

    A file that cannot be read is left out. The instructions and `doctor` tell of it.
    """
    entries: list[str] = []
    for target, holder in memory_files([project] if project else [], actor.profile):
        with suppress(SkillkeepError):
            entries += read_entries(home, target, holder)
    return entries


def unreadable_facts(text: str) -> str:
    """A warning about the lines of facts.jsonl that are no facts. Empty when there are none."""
    lines = enumerate(with_line_feeds(text).split("\n"), 1)
    broken = [str(number) for number, line in lines if line.strip() and as_fact(line.strip()) is None]
    if not broken:
        return ""
    where = f"Line {broken[0]} is" if len(broken) == 1 else f"Each of lines {some(broken, 5)} is"
    return f"{where} not a JSON object, so it is read as text. Write one whole object on each line."


def newest_facts(home: Path, characters: int, project: str | None = None) -> str:
    """The latest whole facts that fit, oldest first. A fact that is too long by itself is passed over."""
    kept: list[str] = []
    room = characters + 1
    for fact in reversed(read_entries(home, "fact", project)):
        if len(fact) > characters:
            continue
        if (room := room - len(fact) - 1) < 0:
            break
        kept.append(fact)
    return "\n".join(reversed(kept))


def words_that_pick(form: Notes, content: str) -> str:
    """The shortest of a few starts of an entry that no other entry holds."""
    entry = form.parsed(entry_text(content))
    starts = (entry[:length].strip() for length in (60, 120, 240))
    return next((start for start in starts if len(form.containing(start)) == 1), entry)


def size_of(entries: list[str], target: MemoryTarget) -> int:
    """The size of entries: characters with the separators, as Hermes Agent counts, or bytes for facts."""
    if target == "fact":
        return len("".join(entries).encode("utf-8", "replace")) + len(entries)
    return len(SEPARATOR.join(entries))


def limit_of(target: MemoryTarget, settings: MemorySettings) -> int:
    return {"memory": settings.memory_limit, "user": settings.user_limit, "fact": limits.FACTS_BYTES}[target]


def usage(entries: list[str], target: MemoryTarget, settings: MemorySettings, holder: str | None = None) -> str:
    count = counted(len(entries), "entry", "entries")
    size, limit = size_of(entries, target), limit_of(target, settings)
    return f"{file_name(target, holder)}: {count}, {size:,} of {limit:,} {unit_of(target)}."


def joined(entries: list[str], target: MemoryTarget) -> str:
    return ("\n" if target == "fact" else SEPARATOR).join(entries)


def decode_memory(data: bytes, target: MemoryTarget, holder: str | None = None) -> Decoded:
    decoded = decode(data)
    if "\0" in decoded.text or is_binary(data) or decoded.damaged:
        raise StorageError(
            f"{memory_path(target, holder)} cannot be read: it is not text, as after a crash. It was left as it is.",
            "Mend it by hand, or find the edit with {} and undo it. " + IF_UTF16,
            Action("log"),
        )
    return decoded


def form_of(target: MemoryTarget, text: str, newline: str = "\n") -> Notes:
    return (Facts if target == "fact" else Notes)(text, newline)


def unit_of(target: MemoryTarget) -> str:
    return "bytes" if target == "fact" else "characters"
