"""`connect` and `disconnect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ...core.api.clients import CLIENTS, ClientName, Plan
from ..context import Cli, UsageError
from ..options import DryRun

app = Typer()

Client = Annotated[ClientName, Argument(metavar="CLIENT", show_choices=False, help=f"one of {', '.join(CLIENTS)}")]
Project = Annotated[bool, Option("--project", help="the settings of the project in this folder, not the user's")]
_DONE = {"create": "Created", "edit": "Edited", "remove": "Removed"}


@app.command("connect")
async def connect(
    cli: Cli,
    client: Client,
    project: Project = False,
    dry_run: DryRun = False,
    url: Annotated[str | None, Option(metavar="URL", help="use this HTTP server instead of starting one")] = None,
    token_env: Annotated[
        str | None, Option(metavar="NAME", help="the variable with the token for --url (default: SKILLKEEP_TOKEN)")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="the client's model, whose guidance it then gets")] = None,
) -> None:
    """Add Skillkeep to a client's settings.

    Only Skillkeep's own entry is edited, and the file is backed up first. Running it again updates the entry.
    """
    if model is not None and (not model.strip() or model.startswith("-")):
        raise UsageError("--model needs a model's name")
    if url is None and token_env:
        raise UsageError("--token-env goes with --url")
    if url is not None and cli.skills:
        raise UsageError("--skills does not go with --url: give it to the server")
    done = cli.session.clients.connect(client, Path.cwd() if project else None, url, token_env, model, dry_run)
    lines, title = _lines(cli, done.plan, dry_run), CLIENTS[client].title
    if not done.plan.changes:
        lines.append(f"{title} is already connected. Nothing was changed.")
    elif not dry_run:
        lines.append(f"Connected {title} to {done.address}. Restart it to load the tools.")
    if not dry_run:
        lines += [*done.notes, "", "Next:", *(f"  {why}:\n    {step.command}" for why, step in done.next_steps)]
    if done.is_unencrypted:
        cli.warn("Over http:// the token and the skills cross the network unencrypted. Prefer https://.")
    cli.report(_json(client, done.plan, dry_run) | {"next": [step.command for _, step in done.next_steps]}, lines)


@app.command("disconnect")
async def disconnect(cli: Cli, client: Client, project: Project = False, dry_run: DryRun = False) -> None:
    """Take Skillkeep out of a client's settings.

    A file that has not changed since `connect` comes back byte for byte. Any other keeps its later edits.
    """
    plan = cli.session.clients.disconnect(client, Path.cwd() if project else None, dry_run)
    lines, title = _lines(cli, plan, dry_run), CLIENTS[client].title
    if not plan.changes:
        lines.append(f"{title} is not connected{' in this project' if project else ''}. Nothing was changed.")
    elif plan.entry and not dry_run:
        lines.append("The skillkeep entry from before `connect` is back. Run this again to remove that too.")
    elif not dry_run:
        lines.append(f"Disconnected {title}. Your skills and memory are untouched.")
    cli.report(_json(client, plan, dry_run), lines)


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
