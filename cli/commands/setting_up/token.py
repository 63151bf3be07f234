"""`token`: who may use a team server, and for what."""

from typing import Annotated

from typer import Argument, Option, Typer

from ....core.api.sharing.tokens import Scope
from ....core.errors import Action
from ...context import Cli
from ...display.tables import table
from ...output import when

app = Typer(help="Manage the bearer tokens of a team server.")

_SCOPE_HELP = (
    "read: changes nothing; propose: every write is staged for a person; write: as a local agent; "
    "owner: has your profile and not one of its own, and its elicitations count as a person's yes"
)


@app.command("create")
async def create(
    cli: Cli,
    name: Annotated[str, Argument(metavar="NAME", help="who holds it; history shows this name")],
    scope: Annotated[Scope, Option(metavar="SCOPE", help=_SCOPE_HELP)],
    expires: Annotated[
        str | None, Option(metavar="WHEN", help="a period such as 12h or 90d, or a date in UTC (default: never)")
    ] = None,
) -> None:
    """Make a token, and show it this once.

    From the first token on, every HTTP request needs one.
    """
    token, secret = await cli.session.tokens.create(name, scope, expires)
    end = when(token.expires_at)
    made = f"Made the token {name}, with the scope {scope}{f', until {end}' if end else ''}."
    use = "A client sends it in the header `Authorization: Bearer TOKEN`. Every HTTP request now needs a token."
    lines = [f"{made} Copy it now: only its hash is kept.", "", f"  {secret}", "", use]
    cli.report({"name": name, "scope": scope, "token": secret, "expires_at": end}, lines)


@app.command("list")
async def list_tokens(
    cli: Cli, ended: Annotated[bool, Option("--all", help="revoked and expired tokens too")] = False
) -> None:
    """List the tokens in force."""
    tokens = cli.session.tokens
    found = await tokens.all(ended)
    data = [
        {
            "name": token.name,
            "scope": token.scope,
            "created_at": when(token.created_at),
            "revoked_at": when(token.revoked_at),
            "expires_at": when(token.expires_at),
            "status": tokens.status(token),
            "profile": tokens.profile_file(token),
        }
        for token in found
    ]
    rows = [(t.name, t.scope, when(t.created_at), tokens.status(t), when(t.expires_at) or "never") for t in found]
    none = f"No token is in force. Make one with {Action('token create', 'NAME', '--scope', 'write')}."
    cli.report(data, table(cli, ("NAME", "SCOPE", "CREATED", "STATUS", "EXPIRES"), rows) if rows else none)


@app.command("revoke")
async def revoke(cli: Cli, names: Annotated[list[str], Argument(metavar="NAME", help="a token's name")]) -> None:
    """End tokens at once, in running servers too."""
    await cli.session.tokens.revoke(names)
    cli.report({"revoked": names}, f"Revoked {', '.join(names)}.")
    if not await cli.session.tokens.all():
        cli.say(f"No token is left, so HTTP lets nobody in. Make another, or run {Action('token reset')}.")


@app.command("reset")
async def reset(cli: Cli) -> None:
    """Forget every token, so that HTTP on loopback needs none again.

    A server that is running stays closed until it is restarted.
    """
    cli.confirm("Forget every token, and let any program on this machine use the HTTP server?")
    await cli.session.tokens.reset()
    cli.say(f"Forgot every token. After a restart, {Action('serve', '--http')} serves loopback without one.")
