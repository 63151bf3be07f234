"""`connect` and `disconnect`."""

import argparse
import os
import shlex
import subprocess
from pathlib import Path

from ..core.clients.connect import Plan, plan_connect, plan_disconnect
from ..core.clients.entries import Target, is_unencrypted, library_flags, local_target, remote_target
from ..core.clients.known import CLIENTS, Client
from ..core.clients.skill_folders import folders_of
from ..core.config import find_home
from .command import arg, command
from .common import Cli, UsageError

_SHARED = (
    arg("client", metavar="CLIENT", choices=list(CLIENTS), help=f"one of {', '.join(CLIENTS)}"),
    arg("--project", action="store_true", help="the settings of the project in this folder, not the user's"),
    arg("--dry-run", action="store_true", help="show the edits and write nothing"),
)
_DONE = {"create": "Created", "edit": "Edited", "remove": "Removed"}


@command(
    "connect",
    *_SHARED,
    arg("--url", help="use the HTTP server at this address instead of starting one"),
    arg("--token-env", metavar="NAME", help="the variable that holds the token for --url (default: SKILLKEEP_TOKEN)"),
    arg("--model", metavar="NAME", help="the model that this client runs, so that it gets that model's guidance"),
)
async def connect(cli: Cli, args: argparse.Namespace) -> None:
    """Add Skillkeep to a client's settings.

    Only Skillkeep's own entry is edited, and the file is backed up first. Running it again updates the entry.
    """
    client, project = CLIENTS[args.client], Path.cwd() if args.project else None
    if args.model is not None and (not args.model.strip() or args.model.startswith("-")):
        raise UsageError("--model needs a model's name")
    if args.url is None:
        if args.token_env:
            raise UsageError("--token-env goes with --url")
        target = local_target(cli.home, cli.roots, args.model)
    elif cli.roots:
        raise UsageError("--skills does not go with --url: give it to the server")
    else:
        target = remote_target(args.url, args.token_env, args.model)
    plan = plan_connect(cli.home, client, project, target, library_flags(cli.home, cli.roots))
    lines = _carry_out(cli, plan, args.dry_run)
    steps = _next_steps(cli.home, client, project, target)
    if not plan.changes:
        lines.append(f"{client.title} is already connected. Nothing was changed.")
    elif not args.dry_run:
        lines.append(f"Connected {client.title} to {target.url or cli.home}. Restart it to load the tools.")
    if not args.dry_run:
        lines += [*_notes(client, project, target), "", "Next:"]
        lines += [line for purpose, words in steps for line in (f"  {purpose}:", f"    {words}")]
    if is_unencrypted(target.url):
        cli.warn("Over http:// the token and the skills cross the network unencrypted. Prefer https://.")
    cli.report(_summary(client, plan, args.dry_run) | {"next": [words for _, words in steps]}, lines)


@command("disconnect", *_SHARED)
async def disconnect(cli: Cli, args: argparse.Namespace) -> None:
    """Take Skillkeep out of a client's settings.

    A file that has not changed since `connect` comes back byte for byte. Any other keeps its later edits.
    """
    client = CLIENTS[args.client]
    plan = plan_disconnect(cli.home, client, Path.cwd() if args.project else None)
    lines = _carry_out(cli, plan, args.dry_run)
    if not plan.changes:
        lines.append(f"{client.title} is not connected{' in this project' * args.project}. Nothing was changed.")
    elif plan.entry and not args.dry_run:
        lines.append("The skillkeep entry from before `connect` is back. Run this again to remove that too.")
    elif not args.dry_run:
        lines.append(f"Disconnected {client.title}. Your skills and memory are untouched.")
    cli.report(_summary(client, plan, args.dry_run), lines)


def _carry_out(cli: Cli, plan: Plan, dry_run: bool) -> list[str]:
    if dry_run:
        diffs = [cli.diff(change.diff()) for change in plan.changes]
        return [*diffs, "Dry run: nothing was written."] if diffs else []
    plan.carry_out()
    return [
        f"{_DONE[change.action]} {change.step.path}" + (f" (backup: {change.backup})" if change.backup else "")
        for change in plan.changes
    ]


def _summary(client: Client, plan: Plan, dry_run: bool) -> dict[str, object]:
    files = [
        {"path": change.step.path, "action": change.action, "backup": change.backup}
        | ({"diff": change.diff()} if dry_run else {})
        for change in plan.changes
    ]
    return {"client": client.name, "changed": bool(files), "dry_run": dry_run, "files": files}


def _notes(client: Client, project: Path | None, target: Target) -> list[str]:
    notes = [client.note] if client.note else []
    if project and client.name in ("claude-code", "codex"):
        notes.append(f"{client.title} uses a project's servers once you trust the project.")
    if project and not target.url:
        notes.append("The entry holds this machine's paths. To share the file through git, connect with --url.")
    if target.token_variable:
        notes.append(f"Set {target.token_variable} where {client.title} starts, to a token from the server's owner.")
    if target.key_variable and client.environment == "desktop":
        notes.append(f"{client.title} passes on no variables. For the model, add {target.key_variable} under `env`.")
    return notes


def _next_steps(home: Path, client: Client, project: Path | None, target: Target) -> list[tuple[str, str]]:
    def spell(*words: str | Path) -> str:
        line = ["skillkeep", *map(str, words), *(["--home", str(home)] if home != find_home(None) else [])]
        return subprocess.list2cmdline(line) if os.name == "nt" else shlex.join(line)

    folders = [client.folder] if client.name == "hermes" else folders_of(client.name)
    if project:
        folders = [*sorted(project.glob(".*/skills")), *folders]
    where = " (where the server runs)" if target.url else ""
    found = [folder for folder in folders if os.path.isdir(folder)]
    steps = [(f"Bring in its skills{where}", spell("import", folder)) for folder in found]
    source = client.transcript_path()
    return [
        *(steps or [(f"Bring in skills from a folder or a .zip{where}", spell("import", "FOLDER"))]),
        (
            f"Dream over its transcripts{'' if source else ', saved as text'}, with a model set{where}",
            spell("dream", "create", "--source", source or "FOLDER", "--provider", "openai"),
        ),
        ("Check the connection", spell("doctor")),
    ]
