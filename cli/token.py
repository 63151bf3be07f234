"""`skillkeep token`: who may use a team server, and for what."""

from argparse import Namespace

from ..core.store.tables import tokens
from .command import arg, command
from .common import Cli, when

_SCOPE_HELP = (
    "read: changes nothing; propose: every write is staged for a person; write: as a local agent; "
    "owner: also the user profile, and its elicitations count as a person's yes"
)


@command(
    "token create",
    arg("name", metavar="NAME", help="who holds it; history shows this name"),
    arg("--scope", required=True, choices=tokens.SCOPES, help=_SCOPE_HELP),
)
async def create(cli: Cli, args: Namespace) -> None:
    """Make a token, and show it this once.

    From the first token on, every HTTP request needs one.
    """
    library = await cli.library()
    secret = await tokens.create_token(library.store.db, args.name, args.scope, cli.clock().timestamp())
    cli.report(
        {"name": args.name, "scope": args.scope, "token": secret},
        [
            f"Made the token {args.name}, with the scope {args.scope}. Copy it now: only its hash is kept.",
            "",
            f"  {secret}",
            "",
            "A client sends it in the header `Authorization: Bearer TOKEN`. Every HTTP request now needs a token.",
        ],
    )


@command("token list", arg("--all", action="store_true", help="revoked tokens too"))
async def list_(cli: Cli, args: Namespace) -> None:
    """List the tokens in force."""
    found = await tokens.list_tokens((await cli.library()).store.db, revoked=args.all)
    data = [
        {"name": t.name, "scope": t.scope, "created_at": when(t.created_at), "revoked_at": when(t.revoked_at)}
        for t in found
    ]
    rows = [(t.name, t.scope, when(t.created_at), "revoked" if t.revoked_at else "in force") for t in found]
    none = "No token is in force. Make one with `skillkeep token create NAME --scope write`."
    cli.report(data, cli.table(("NAME", "SCOPE", "CREATED", "STATUS"), rows) if rows else none)


@command("token revoke", arg("names", metavar="NAME", nargs="+", help="a token's name"))
async def revoke(cli: Cli, args: Namespace) -> None:
    """End tokens at once, in running servers too."""
    db = (await cli.library()).store.db
    await tokens.revoke_tokens(db, args.names, cli.clock().timestamp())
    cli.report({"revoked": args.names}, f"Revoked {', '.join(args.names)}.")
    if not await tokens.list_tokens(db):
        cli.say("No token is left, so HTTP lets nobody in. Make another, or run `skillkeep token reset`.")


@command("token reset")
async def reset(cli: Cli, args: Namespace) -> None:
    """Forget every token, so that HTTP on loopback needs none again.

    A server that is running stays closed until it is restarted.
    """
    cli.confirm("Forget every token, and let any program on this machine use the HTTP server?")
    await tokens.forget_tokens((await cli.library()).store.db)
    cli.say("Forgot every token. After a restart, `skillkeep serve --http` serves loopback without one.")
