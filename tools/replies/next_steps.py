"""How a reply words a next step: as a tool call, as a command or, on a team's server, as a place on its page.

`page` is that page's address, and empty for a caller who can run commands on this machine.
"""

import re
import shlex
from urllib.parse import quote

from ...core.api import tool_call
from ...core.errors import Action

_COMMAND = re.compile(r"`skillkeep ([^`\n]+)`")
_SCREENS = {
    "dream": ("the review", "inbox"),
    "log": ("the history", "history"),
    "diff": ("its diffs", "history"),
    "undo": ("Undo", "history"),
    "list": ("the list", "skills"),
    "curate": ("the curator", "curator"),
    "guidance": ("the guidance", "guidance"),
    "sync": ("the check of sync", ""),
}
_SKILL_BUTTONS = ("unpin", "adopt", "move", "copy", "enable", "disable", "restore")
_NOT_ON_THE_PAGE = ("dream harvest", "dream create")


def spell(page: str, action: Action) -> str:
    """An action as the tool call that does it or, where only a person can act, as they would."""
    return as_call(action) or for_person(page, action)


def for_person(page: str, action: Action) -> str:
    if not page:
        return str(action)
    verb = action.name.partition(" ")[0]
    if verb in _SKILL_BUTTONS:
        skill = "".join(f"/{quote(id, safe='/@', errors='replace')}" for id in action.arguments[:1])
        return f"{verb.capitalize()} at <{page}skills{skill}>"
    if verb in _SCREENS and action.name not in _NOT_ON_THE_PAGE:
        title, path = _SCREENS[verb]
        return f"{title} at <{page}{path}>"
    return f"{action} (on the server, by its owner)"


def respell(page: str, text: str) -> str:
    """Words the commands in a report or a warning for this reader. Never use it on text that must stay exact."""

    def worded(found: re.Match[str]) -> str:
        try:
            verb, *arguments = shlex.split(found[1])
        except ValueError:
            return found[0]
        return for_person(page, Action(verb, *arguments))

    return _COMMAND.sub(worded, text) if page else text


def as_call(action: Action) -> str:
    match action.name, action.arguments:
        case "restore", [name]:
            return tool_call("curate", action="restore", name="<id>" if name == "ID" else name)
        case "curate review", []:
            return tool_call("curate", action="review")
        case "dream harvest", []:
            return tool_call("dream_stage", action="harvest")
        case "log", [_]:
            return 'action="history"'
        case _:
            return ""
