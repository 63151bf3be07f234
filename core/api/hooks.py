"""What `skillkeep hook` needs: a client's event in, and the client's own format out. It imports little."""

import os

from ..clients.hooks.events import EVENTS, HOOK_INPUT_BYTES, HOOK_SECONDS, PromptEvent, read_event, reply

__all__ = ["EVENTS", "HOOK_INPUT_BYTES", "HOOK_SECONDS", "PromptEvent", "ask_team", "read_event", "reply"]


def ask_team(url: str, token_variable: str, client: str, event: PromptEvent) -> str:
    """A server's suggestion for a prompt. It learns the project's remote, and never the folder."""
    from ..clients.hooks.team import ask_server
    from ..library.projects.checkouts import repository_at

    repository = repository_at(event.folder) if event.folder else None
    token = os.environ.get(token_variable, "").strip()
    return ask_server(url, token, client, event, repository and repository.remote)
