"""Reviewing a dream on a terminal: one proposal at a time, and one key for each."""

from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ..core.api import one_line
from ..core.api.dreams import Dreams
from ..core.api.shown_dream import ShownDream
from ..core.errors import SkillkeepError
from .display.dreams import applied_lines, proposal_block
from .keys import QUIT, Keys
from .output import Output

_CHOICES = {"a": "approve", "r": "reject", "s": "skip", "d": "discard the dream", QUIT: "quit"}
_YES_OR_NO = {"y": "yes", "n": "no"}


async def review_dreams(cli: Output, dreams: Dreams, waiting: list[ShownDream], backup_root: Path | None) -> None:
    keys = Keys(cli)
    for number, dream in enumerate(waiting, 1):
        if number > 1:
            cli.say("")
        place = f" ({number} of {len(waiting)})" if len(waiting) > 1 else ""
        cli.say(cli.style(f"Dream {dream.id}{place}", "bold"), f"{dream.origin}.")
        cli.say(*(cli.style(one_line(note), "dim") for note in dream.manifest.notes))
        key, folder = "", str(dream.folder)
        for id in dream.undecided:
            with _going_on(cli):
                key = await _decide(cli, keys, dreams, folder, id)
            if key in ("d", QUIT):
                break
        if approved := await dreams.approved(folder):
            cli.say("")
            if keys.choose(f"Apply {', '.join(approved)} now? ", _YES_OR_NO) == "y":
                with _going_on(cli):
                    cli.say(*applied_lines(cli, await dreams.apply(folder, backup_root=backup_root)))
            else:
                cli.say(f"The approvals are kept. To apply them: {dream.action('apply').command}")
        if key == QUIT:
            return


async def _decide(cli: Output, keys: Keys, dreams: Dreams, folder: str, id: str) -> str:
    """Shows one proposal, does what the person chooses, and gives their key."""
    if (up := await dreams.up_for_review(folder, id)) is None:
        return ""
    cli.say("", *proposal_block(cli, up.proposal, up.problem))
    key = keys.choose("", {key: word for key, word in _CHOICES.items() if up.can_approve or key != "a"})
    if key == "a":
        await dreams.approve(folder, [id], shown=up.stored)
    elif key == "r":
        await dreams.reject(folder, [id])
    elif key == "d":
        if keys.choose("Discard all that is left of this dream? ", _YES_OR_NO) != "y":
            return await _decide(cli, keys, dreams, folder, id)
        await dreams.discard(folder)
    return key


@contextmanager
def _going_on(cli: Output) -> Generator[None]:
    """Shows a refusal, and lets the review go on."""
    try:
        yield
    except SkillkeepError as error:
        cli.say(cli.style(error.worded(str), "red"))
