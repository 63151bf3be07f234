"""The one validator. It judges what a draft would write, whichever tool, command or dream built the draft.

Only what a change adds counts: a fault that a file already has never blocks an edit that leaves it no worse.
Each check raises what the policy refuses, and gives the warnings.
"""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Literal, NamedTuple
from urllib.parse import unquote

from .. import limits
from ..config import MemorySettings
from ..errors import Action, InvalidError
from ..library.guidance import GUIDANCE_CHARACTERS
from ..library.memory import file_name, form_of, limit_of, size_of, unit_of
from ..library.memory_entries import as_fact
from ..skills.lint import check_edit
from ..store.files import own_files
from ..store.journal.draft import Draft, FileChange
from ..store.layout import ARCHIVE, PROJECTS_FILE, MemoryTarget, memory_holder, memory_target
from ..store.records import Skill
from ..text.credentials import Secret, added_secrets
from ..text.encoding import decode, is_binary
from ..text.hazards import hazards
from ..text.phrases import counted
from .edits.memory_edits import list_entries
from .edits.project_edits import check_project_list
from .edits.skill_edits import is_instructions

Route = Literal["edit", "import", "restore"]
"""An agent's or a person's own write; an import, an install or an update; an undo or a repair."""
_Verdict = Literal["refuse", "warn", "allow"]


class _Policy(NamedTuple):
    credentials: _Verdict
    lint: _Verdict
    sizes: _Verdict


# Hazards are only guesses, so they warn on every route. docs/skill-files.md shows this table to users.
_POLICY: dict[Route, _Policy] = {
    "edit": _Policy(credentials="refuse", lint="refuse", sizes="refuse"),
    "import": _Policy(credentials="warn", lint="warn", sizes="warn"),
    "restore": _Policy(credentials="warn", lint="allow", sizes="allow"),
}


def check_files(draft: Draft, changes: Iterable[FileChange], route: Route) -> list[str]:
    """Checks each file's new content against its old."""
    policy, warnings, flawed = _POLICY[route], list[str](), 0
    for skill, file, path, old, new in changes:
        if path == PROJECTS_FILE:
            check_project_list(draft, old, new)
            continue
        if new is None or new == old:
            continue
        if target := memory_target(path):
            warnings += _check_entries(_entries(new, target), _entries(old, target), target, policy)
            continue
        shown = f"{skill.id}/{file}" if skill and route == "edit" else path
        instructions = skill is not None and is_instructions(draft, skill, file)
        too_long = _file_too_long(shown, new, old, instructions) if skill else _guidance_too_long(path, new, old)
        warnings += _apply(policy.sizes, too_long)
        text, old_text = _text(new), _text(old)
        warnings += _check_secrets(added_secrets(text, old_text), shown, policy)
        if skill and instructions and policy.lint != "allow":
            try:
                warnings += check_edit(new, old, skill.leaf_name)
            except InvalidError:
                if policy.lint == "refuse":
                    raise
                if skill.root != ARCHIVE:
                    flawed += 1
        if instructions or not is_binary(new):
            warnings += [f"{shown}: {hazard}" for hazard in hazards(text, old_text)]
    if flawed:
        # One line for all of them, because many published skills have such a flaw and work all the same.
        summary = f"{counted(flawed, 'skill has', 'skills have')} a flaw that strict clients may refuse."
        warnings.insert(0, f"{summary} {Action('doctor')} explains each.")
    return warnings


def check_totals(draft: Draft, key: int, settings: MemorySettings, route: Route) -> list[str]:
    """Checks the size in which the draft leaves a whole skill, or the memory files."""
    skill = draft.after.get(key)
    verdict = _POLICY[route].sizes
    return _apply(verdict, _skill_too_large(draft, skill) if skill else _full_memory(draft, key, settings, verdict))


def secrets_in_entry(entry: str, replaced: Iterable[str] = ()) -> list[Secret]:
    """The credentials in a memory entry, but for those that the entries which it replaces held already."""
    held = "\n".join(text for old in replaced for text in _readings(old))
    return [secret for text in _readings(entry) for secret in added_secrets(text, held)]


def _apply(verdict: _Verdict, faults: Iterator[InvalidError]) -> list[str]:
    if verdict == "refuse" and (fault := next(faults, None)):
        raise fault
    return [str(fault) for fault in faults] if verdict == "warn" else []


def _check_secrets(secrets: list[Secret], shown: str, policy: _Policy) -> list[str]:
    if not secrets:
        return []
    found = f"Line {secrets[0].line} of {shown} holds what looks like a credential ({secrets[0].kind})"
    if policy.credentials == "warn":
        return [f"{found}. If it is real, take it out and change the secret."]
    raise InvalidError(
        f"{found}, so nothing was saved.",
        "Put the name of an environment variable or a placeholder such as <API_KEY> in its place.",
    )


def _check_entries(new: list[str], old: list[str], target: MemoryTarget, policy: _Policy) -> Iterator[str]:
    known, replaced, name = set(old), set(old) - set(new), f"new entry of {file_name(target)}"
    for entry in new:
        if entry not in known:
            shown = "the entry" if policy.credentials == "refuse" else f"a {name}"
            yield from _check_secrets(secrets_in_entry(entry, replaced), shown, policy)
            yield from (f"The {name}: {hazard}" for hazard in hazards(_readings(entry)[0]))


def _readings(entry: str) -> list[str]:
    """The ways to read an entry. In a fact, JSON's escapes and separate `key` and `value` would hide a secret."""
    fact = as_fact(entry) or {}
    if isinstance(sentence := fact.get("fact"), str) and len(fact) == 1:
        return [sentence, entry]
    return [entry, f"{fact.get('key')}: {fact['value']}"] if isinstance(fact.get("value"), str) else [entry]


def _entries(data: bytes | None, target: MemoryTarget) -> list[str]:
    return form_of(target, decode(data or b"").text).texts()


def _text(data: bytes | None) -> str:
    """A file as text. Binary data counts too, or a single NUL byte would carry a credential past the check."""
    return data.decode("utf-8", "replace") if data and is_binary(data) else decode(data or b"").text


def _file_too_long(shown: str, new: bytes, old: bytes | None, instructions: bool) -> Iterator[InvalidError]:
    limit = limits.SKILL_MD_BYTES if instructions else limits.SKILL_BYTES
    if len(new) > max(limit, len(old or b"")):
        yield InvalidError(f"{shown} would be past the limit of {limit // limits.MIB} MiB.", "Split it up.")


def _guidance_too_long(path: str, new: bytes, old: bytes | None) -> Iterator[InvalidError]:
    if (length := len(_text(new).strip())) > max(GUIDANCE_CHARACTERS, len(_text(old).strip())):
        yield InvalidError(
            f"The guidance for {unquote(PurePosixPath(path).stem)} would be {length:,} characters, and the limit is "
            f"{GUIDANCE_CHARACTERS:,} so that it fits in the instructions.",
            "Shorten it.",
        )


def _skill_too_large(draft: Draft, skill: Skill) -> Iterator[InvalidError]:
    changes = draft.changes(skill.key)
    more_files = sum((change.new is not None) - (change.old is not None) for change in changes)
    more_bytes = sum(len(change.new or b"") - len(change.old or b"") for change in changes)
    if more_files <= 0 and more_bytes <= 0:
        return
    found, past = draft.before.get(skill.key), f"{skill.id} would be past the limit of"
    sizes = [entry.stat(follow_symlinks=False).st_size for _, entry in own_files(found.directory)] if found else []
    if more_files > 0 and len(sizes) + more_files > limits.SKILL_FILES:
        yield InvalidError(f"{past} {limits.SKILL_FILES} files.", "Remove or join some.")
    if more_bytes > 0 and sum(sizes) + more_bytes > limits.SKILL_BYTES:
        yield InvalidError(f"{past} {limits.SKILL_BYTES // limits.MIB} MiB.", "Remove something from it.")


def _full_memory(draft: Draft, key: int, settings: MemorySettings, verdict: _Verdict) -> Iterator[InvalidError]:
    for change in draft.changes(key):
        if (target := memory_target(change.path)) is None:
            continue
        old, limit = _entries(change.old, target), limit_of(target, settings)
        if (size := size_of(_entries(change.new, target), target)) > max(limit, size_of(old, target)):
            named = f"{limit // limits.MIB} MiB" if target == "fact" else f"{limit:,}"
            setting = "" if target == "fact" else f", or a person can raise {target}_limit"
            name = file_name(target, memory_holder(change.path))
            if verdict == "warn":
                cause = f"{name} now has {size:,} {unit_of(target)}, past the limit of {named}."
                yield InvalidError(cause, f"All of it is kept, but nothing can be added until it is shorter{setting}.")
                continue
            yield InvalidError(
                f"{name} is full: it would have {size:,} {unit_of(target)}, which is {size - limit:,} "
                f"past the limit of {named}. Nothing was saved.",
                "Shorten the text, or remove or shorten entries and add it in one call with `operations`"
                f"{setting}. {list_entries(old)}",
            )
