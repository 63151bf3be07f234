"""`connect`, `disconnect`, and the help of `hook`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ....core.api.hooks import EVENTS
from ....core.api.sharing.clients import CLIENTS, NAME, ClientName, Connected, Plan
from ...context import Cli, UsageError
from ...options import DryRun, Learn, NoHooks

app = Typer()

Client = Annotated[ClientName, Argument(metavar="CLIENT", show_choices=False, help=f"one of {', '.join(CLIENTS)}")]
Project = Annotated[bool, Option("--project", help="the settings of the project in this folder, not the user's")]
Name = Annotated[
    str, Option("--name", metavar="NAME", show_default=False, help="the entry's name, to have a second one")
]
TokenVariable = Annotated[
    str | None, Option(metavar="NAME", help="the variable with the token for --url (default: SKILLKEEP_TOKEN)")
]
_DONE = {"create": "Created", "edit": "Edited", "remove": "Removed"}


@app.command("connect")
async def connect(
    cli: Cli,
    client: Client,
    project: Project = False,
    dry_run: DryRun = False,
    url: Annotated[str | None, Option(metavar="URL", help="use this HTTP server instead of starting one")] = None,
    token_env: TokenVariable = None,
    model: Annotated[str | None, Option(metavar="NAME", help="the client's model, whose guidance it then gets")] = None,
    name: Name = NAME,
    no_hooks: NoHooks = False,
    learn: Learn = False,
) -> None:
    """Add Skillkeep to a client's settings.

    Only Skillkeep's own entry and prompt hook are edited, and each file is backed up first.
    Running it again updates them.
    """
    if model is not None and (not model.strip() or model.startswith("-")):
        raise UsageError("--model needs a model's name")
    if url is None and token_env:
        raise UsageError("--token-env goes with --url")
    if url is not None and cli.skills:
        raise UsageError("--skills does not go with --url: give it to the server")
    if url is not None and learn:
        raise UsageError("--learn does not go with --url: a server cannot read this machine's transcripts")
    done = await cli.session.clients.connect(
        client,
        Path.cwd() if project else None,
        name=name,
        url=url,
        token_variable=token_env,
        model=model,
        hooks=not no_hooks,
        learn=learn,
        dry_run=dry_run,
    )
    if done.is_unencrypted:
        cli.warn("Over http:// the token and the skills cross the network unencrypted. Prefer https://.")
    steps = [step.command for _, step in done.next_steps]
    more = {"replaced": done.plan.replaced or None, "notes": done.notes, "next": steps}
    outcome = _connected_lines(done, CLIENTS[client].title, name, dry_run, is_local=url is None)
    cli.report(_json(client, done.plan, dry_run) | more, [*_lines(cli, done.plan, dry_run), *outcome])


def _connected_lines(done: Connected, title: str, name: str, dry_run: bool, is_local: bool) -> Iterator[str]:
    if done.plan.replaced:
        said = f"This {'would replace' if dry_run else 'replaced'} the entry {name}, which led to {done.plan.replaced}."
        yield f"{said} To have both, connect each with its own --name."
    if not done.plan.changes:
        yield f"{title} is already connected. Nothing was changed."
    if dry_run:
        return
    if done.plan.changes:
        yield f"Connected {title} to {done.address}. Restart it to load the tools."
    yield from done.notes
    if done.has_hook and is_local:
        yield "Its hook suggests the skills that fit each prompt. --no-hooks leaves it out."
    yield from ["", "Next:", *(f"  {why}:\n    {step.command}" for why, step in done.next_steps)]


@app.command("disconnect")
async def disconnect(
    cli: Cli, client: Client, project: Project = False, dry_run: DryRun = False, name: Name = NAME
) -> None:
    """Take Skillkeep out of a client's settings.

    A file that has not changed since `connect` comes back byte for byte. Any other keeps its later edits.
    """
    plan = cli.session.clients.disconnect(client, Path.cwd() if project else None, name, dry_run)
    lines, title = _lines(cli, plan, dry_run), CLIENTS[client].title
    if not plan.changes:
        where = ("" if name == NAME else f" as {name}") + (" in this project" if project else "")
        lines.append(f"{title} is not connected{where}. Nothing was changed.")
    elif plan.entry and not dry_run:
        lines.append(f"The {name} entry from before `connect` is back. Run this again to remove that too.")
    elif not dry_run:
        lines.append(f"Disconnected {title}. Your skills and memory are untouched.")
    cli.report(_json(client, plan, dry_run), lines)


@app.command("hook")
async def hook(
    cli: Cli,
    client: Annotated[str, Argument(metavar="CLIENT", help=f"one of {', '.join(EVENTS)}")],
    url: Annotated[str | None, Option(metavar="URL", help="ask this HTTP server instead of the home")] = None,
    token_env: TokenVariable = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="the entry to name in a suggestion")] = None,
) -> None:
    """Suggest skills for a prompt. A client's hook runs this.

    It reads the client's JSON on stdin, and prints the client's own format. With nothing to add, and on any error, it
    prints nothing and exits 0.
    """
    # This only gives the help. `main` runs the hook without coming here.


def _lines(cli: Cli, plan: Plan, dry_run: bool) -> list[str]:
    if dry_run and plan.changes:
        return [*(cli.diff(change.diff()) for change in plan.changes), "Dry run: nothing was written."]
    return [
        f"{_DONE[change.action]} {change.step.path}" + (f" (backup: {change.backup})" if change.backup else "")
        for change in plan.changes
    ]


def _json(client: str, plan: Plan, dry_run: bool) -> dict[str, object]:
    files = [
        {"path": change.step.path, "action": change.action, "backup": change.backup}
        | ({"diff": change.diff()} if dry_run else {})
        for change in plan.changes
    ]
    return {"client": client, "changed": bool(files), "dry_run": dry_run, "files": files}
