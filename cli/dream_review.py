"""The inbox: one proposal at a time, and one key for each."""

from pathlib import Path

from ..core.dreams import inbox
from ..core.dreams.apply import apply_dream
from ..core.dreams.decide import approve, discard, reject
from ..core.dreams.inbox import Dream
from ..core.dreams.preview import validate
from ..core.dreams.records import Proposal
from ..core.dreams.report import one_line, origin
from ..core.errors import SkillkeepError
from ..core.library.access import PERSON
from ..core.library.library import Library
from .common import Cli
from .dream_display import applied_lines, proposal_block, spelled
from .keys import QUIT, Keys

_CHOICES = {"a": "approve", "r": "reject", "s": "skip", "d": "discard the dream", QUIT: "quit"}
_YES_OR_NO = {"y": "yes", "n": "no"}


async def review_dream(
    cli: Cli, keys: Keys, library: Library, dream: Dream, place: str, backup_root: Path | None
) -> bool:
    """False when the person has had enough."""
    cli.say(cli.style(f"Dream {dream.id}{place}", "bold"), f"{origin(dream.manifest)}.")
    cli.say(*(cli.style(one_line(note), "dim") for note in dream.manifest.notes))
    key = ""
    for id in [proposal.id for proposal in dream.undecided]:
        dream = await inbox.load(library, dream.folder)
        try:
            key = await _decide(cli, keys, library, dream, id)
        except SkillkeepError as error:
            cli.say(cli.style(str(error), "red"))
        if key in ("d", QUIT):
            break
    dream = await inbox.load(library, dream.folder)
    if approved := [proposal.id for proposal in dream.undecided if proposal.status == "approved"]:
        cli.say("")
        if keys.choose(f"Apply {', '.join(approved)} now? ", _YES_OR_NO) == "y":
            try:
                cli.say(
                    *applied_lines(cli, library, await apply_dream(library, dream, PERSON, backup_root=backup_root))
                )
            except SkillkeepError as error:
                cli.say(cli.style(str(error), "red"))
        else:
            cli.say(f"The approvals are kept. To apply them: {spelled(library, 'apply', dream.id)}")
    return key != QUIT


async def _decide(cli: Cli, keys: Keys, library: Library, dream: Dream, id: str) -> str:
    # On top of what is approved and nothing else, so that the diff is the one that applying gives.
    among = [proposal for proposal in dream.undecided if proposal.id == id or proposal.status == "approved"]
    trial = next((trial for trial in (await validate(library, dream, among)).trials if trial.proposal.id == id), None)
    if trial is None or trial.current.status == "approved":
        return ""
    stored: Proposal = next(proposal for proposal in among if proposal.id == id)
    cli.say("", *proposal_block(cli, trial.current, trial.problem))
    possible = trial.effect or dream.edited(stored)
    key = keys.choose("", {key: word for key, word in _CHOICES.items() if possible or key != "a"})
    if key == "a":
        await approve(library, dream, [id], shown=stored)
    elif key == "r":
        await reject(library, dream, [id])
    elif key == "d":
        if keys.choose("Discard all that is left of this dream? ", _YES_OR_NO) != "y":
            return await _decide(cli, keys, library, dream, id)
        await discard(library, dream, PERSON)
    return key
