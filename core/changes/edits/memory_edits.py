"""Adding, replacing and removing the entries of memory, the profile and facts."""

from ...errors import Action, InvalidError, NotFoundError, StorageError
from ...library.memory import decode_memory, file_name, form_of, refuse_broken_link, require_project_target
from ...library.memory_entries import Facts, MemoryEntry, Notes, canonical, entry_text
from ...store.journal.draft import Draft
from ...store.layout import PROJECT_TARGETS, MemoryTarget, memory_path
from ...text.encoding import is_binary, with_line_feeds
from ...text.quoting import continued
from ..operations import MemoryOperation

_LISTED_CHARACTERS = 6_000
_ECHOED_CHARACTERS = 2_500


class _File:
    """One memory file, as a draft has it so far."""

    def __init__(self, draft: Draft, target: MemoryTarget, holder: str | None) -> None:
        self._draft, self._path, self.name = draft, memory_path(target, holder), file_name(target, holder)
        data = draft.read(None, self._path)
        if data is None:
            refuse_broken_link(draft.home, target, holder)
        self._decoded = decode_memory(data or b"", target, holder)
        self.form = form_of(target, self._decoded.text, self._decoded.newline)

    def save(self, text: str) -> None:
        if text == self._decoded.text:
            return
        if self._decoded.is_doubtful or not self._decoded.holds(text):
            raise StorageError(
                f"{self.name} is not UTF-8 and cannot hold that text, so nothing was saved.",
                "A person can convert it with {}.",
                Action("doctor --fix"),
            )
        self._draft.write(None, self._path, self._decoded.encode(text))


def apply_memory(draft: Draft, operation: MemoryOperation, project: str | None, warnings: list[str]) -> str:
    """Makes the edit in the draft and says what it did: a line with no content, then the entry before and after.

    `project` is the one that the writer is in, whichever scope the operation has.
    """
    target, in_project = operation.target, operation.scope == "project"
    if in_project or operation.action == "move":
        require_project_target(target)
    if operation.action == "move":
        return _move(draft, operation, project)
    holder = project if in_project else None
    file = _File(draft, target, operation.profile if target == "user" else holder)
    try:
        return _edit(file, operation, warnings)
    except NotFoundError as error:
        if project and target in PROJECT_TARGETS:
            other = _File(draft, target, None if in_project else project)
            if other.form.containing(with_line_feeds(operation.old_text or "").strip()):
                error.next_step = f"{other.name} has it: use the scope `{'global' if in_project else 'project'}`."
        raise


def _move(draft: Draft, operation: MemoryOperation, project: str | None) -> str:
    if operation.scope is None:
        raise InvalidError("move needs scope: where the entry goes.", "Give `project` or `global`.")
    source, destination = _File(draft, operation.target, None), _File(draft, operation.target, project)
    if operation.scope == "global":
        source, destination = destination, source
    entry = _pick(source.form, operation.old_text, source.name)
    text, _ = _add(destination.form, entry.text, destination.name)
    source.save(source.form.removed(entry))
    destination.save(text)
    replaced = [old.text for old in destination.form.superseded(entry.text) if old.text != entry.text]
    lines = [f"Moved an entry from {source.name} to {destination.name}.", f"Entry: {_echo(entry.text)}"]
    return "\n".join([*lines, *(f"It replaced, for its type and key: {_echo(old)}" for old in replaced[-1:])])


def _edit(file: _File, operation: MemoryOperation, warnings: list[str]) -> str:
    form, name = file.form, file.name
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
    file.save(text)
    return note


def _add(form: Notes, content: str, name: str) -> tuple[str, str]:
    old = form.superseded(content)
    if not old:
        return form.added(content), f"Added an entry to {name}.\nAfter: {_echo(content)}"
    if old[-1].text == content or canonical(old[-1].text) == content:
        return form.text, f"{name} already has that entry."
    note = f"Replaced the fact of that type and key in {name}.\nBefore: {_echo(old[-1].text)}\nAfter: {_echo(content)}"
    return _without(form, old).added(content), note


def _replace(form: Notes, entry: MemoryEntry, content: str, name: str) -> tuple[str, str]:
    if entry.text == content:
        return form.text, f"{name} already has that entry."
    note = f"Replaced a whole entry in {name}.\nBefore: {_echo(entry.text)}\nAfter: {_echo(content)}"
    others = [other for other in form.superseded(content) if other != entry]
    if isinstance(form, Facts):
        note += "".join(f"\nAlso replaced, for its type and key: {_echo(other.text)}" for other in others[:3])
        return _without(form, [entry, *others]).added(content), note
    return form.removed(entry) if others else form.replaced(entry, content), note


def _without(form: Notes, entries: list[MemoryEntry]) -> Notes:
    for entry in sorted(entries, key=lambda entry: -entry.start):
        form = type(form)(form.removed(entry), form.newline)
    return form


def _content(form: Notes, operation: MemoryOperation) -> str:
    content = entry_text(operation.content or "")
    if not content:
        instead = "To drop an entry, use remove." if operation.action == "replace" else ""
        raise InvalidError(f"{operation.action} needs content: the whole new entry.", instead)
    entry = form.parsed(content)
    # Checked by itself, since a file that started with such an entry would be taken for binary.
    if "\0" in entry or is_binary(entry.encode("utf-8", "replace")):
        raise InvalidError("content holds NUL bytes or other binary data.", "Send plain text.")
    return entry


def _pick(form: Notes, old_text: str | None, name: str) -> MemoryEntry:
    """Finds the one entry that `old_text` means. An entry that equals it wins over those that only contain it."""
    wanted = with_line_feeds(old_text or "").strip()
    if not wanted:
        raise InvalidError(
            f"old_text is needed: a few words that pick one entry of {name}.", list_entries(form.texts())
        )
    found = form.exactly(wanted) or form.containing(wanted)
    if not found:
        raise NotFoundError(
            f"No entry of {name} contains that text.", f"Copy it from one. {list_entries(form.texts())}"
        )
    texts = list(dict.fromkeys(entry.text for entry in found))
    if len(texts) > 1:
        raise InvalidError(
            f"That text is in {len(texts)} entries of {name}, so nothing was changed.",
            f"Give more of the one you mean. {list_entries(texts, 'They are')}",
        )
    return found[0]


def list_entries(entries: list[str], start: str = "Its entries are") -> str:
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
    return continued(entry if len(entry) <= _ECHOED_CHARACTERS else entry[:_ECHOED_CHARACTERS] + "…")
