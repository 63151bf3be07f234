"""What `setup` would do or did, in one screen and as JSON."""

from collections.abc import Iterator
from pathlib import Path

from ...core.api import counted, some
from ...core.api.sharing.clients import CLIENTS
from ...core.api.sharing.exchange import Received, what_came
from ...core.api.sharing.setup import ClientStep, ImportStep, MoveIn
from ...core.errors import Action
from .received import received_json

_NAMED = 3


def step_lines(done: MoveIn, home: Path, planned: bool) -> Iterator[str]:
    yield f"The library is in {_short(home)}."
    for imported in done.imports:
        yield from _import_lines(imported, planned)
    for connected in done.clients:
        yield from _client_lines(connected, planned)
    if not done.clients:
        yield f"No client was found. {Action('setup', 'CLIENT')} takes one of {', '.join(CLIENTS)}."


def _import_lines(step: ImportStep, planned: bool) -> Iterator[str]:
    folder = _short(step.source.folder)
    if step.imported is None:
        yield f"Cannot import {folder}. {step.problem}"
        return
    received, aside = step.imported.received, step.imported.aside
    if received.added or received.entries:
        names = f": {some([package.id for package in received.added], _NAMED)}" if received.added else ""
        yield f"{'Would import' if planned else 'Imported'} {what_came(received)} from {folder}{names}."
    else:
        yield f"Nothing is new in {folder}."
    if step.imported.proposals:
        yield f"  {counted(step.imported.proposals, 'proposal')} for {Action('dream review')}."
    if aside and aside.moves:
        yield f"  The originals {'would be' if planned else 'are'} set aside in {_short(aside.folder)}."
    notable = [f"{package.id}: {line}" for package in received.added for line in package.abilities.notable_lines]
    yield from _first(notable, f"Once a skill is here, {Action('show', 'NAME')} lists what it can do")
    yield from _first(received.warnings, f"{Action('doctor')} checks what came")
    if remarks := list(_remarks(received)):
        category = ["--category", step.source.category] if step.source.category else []
        yield f"  {' '.join(remarks)} {Action('import', step.source.folder, *category, '--dry-run')} says more."


def _first(lines: list[str], way_to_more: str) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_NAMED])
    if len(lines) > _NAMED:
        yield f"  And {len(lines) - _NAMED:,} more like that. {way_to_more}."


def _remarks(received: Received) -> Iterator[str]:
    named = {
        "Different here, and not replaced": [each.what for each in received.clashes],
        "Skipped": [each.what for each in received.skipped],
        "Passed over": [path for each in received.passed_over for path in each.paths],
    }
    yield from (f"{what}: {some(names, _NAMED)}." for what, names in named.items() if names)


def _client_lines(step: ClientStep, planned: bool) -> Iterator[str]:
    title = step.client.title
    if step.connected is None:
        kept = (
            f"{title} keeps the entry that it has, for {step.kept}. {Action('connect', step.client.name)} replaces it."
        )
        yield f"Cannot connect {title}. {step.problem}" if step.problem else kept
    elif not step.changes:
        yield f"{title} is connected already."
    else:
        files = [_short(change.step.path) for change in step.connected.plan.changes]
        yield f"{'Would connect' if planned else 'Connected'} {title}, in {some(files, _NAMED)}."
        yield from (f"  {note}" for note in step.connected.notes)


def closing_lines(done: MoveIn, named_home: Path | None, dry_run: bool) -> Iterator[str]:
    """How to take it back, and what to try first. `named_home` is the home if the commands must name it."""
    if not done.changes or dry_run:
        yield "Dry run: nothing was written." if done.changes else "Nothing was changed."
        return
    home = ["--home", named_home] if named_home else []
    connected = [step for step in done.clients if step.changes]
    imports = [step.imported for step in done.imports if step.imported]
    yield "To take it back:"
    for imported in reversed(imports):
        yield from (f"  {line}" for line in (imported.aside.way_back if imported.aside else ()))
        if imported.received.change:
            yield f"  {Action('undo', imported.received.change, *home).command}"
    yield from (f"  {Action('disconnect', step.client.name, *home).command}" for step in connected)
    yield from ("", "To try first:")
    if connected:
        yield f"  Restart {some([step.client.title for step in connected], len(connected))}."
        yield '  Tell an agent "Remember that I like short answers", and ask another what it knows of you.'
    if any(step.connected and step.connected.has_hook for step in connected):
        yield "  Give one a task. A hook names the skills that fit each prompt."
    yield f"  {Action('list', *home)} shows your skills, and {Action('doctor', *home)} checks it all."


def moved_in_json(done: MoveIn, home: Path, dry_run: bool) -> dict[str, object]:
    clients = [
        {
            "client": step.client.name,
            "changed": step.changes,
            "files": [change.step.path for change in step.connected.plan.changes] if step.connected else [],
            "notes": step.connected.notes if step.connected else [],
            "kept": step.kept or None,
            "problem": step.problem or None,
        }
        for step in done.clients
    ]
    imports = [
        {"client": step.source.client, "path": step.source.folder, "problem": step.problem or None}
        | (received_json(step.imported.received, dry_run) if step.imported else {})
        for step in done.imports
    ]
    return {"home": home, "dry_run": dry_run, "changed": done.changes, "clients": clients, "imports": imports}


def _short(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)
