"""Reviewing dreams on a terminal: one key for each proposal or for all of them, and one more to apply."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ..core.api import Proposal, counted, one_line
from ..core.api.learning.dream_review import Seen
from ..core.api.learning.dreams import Dreams
from ..core.api.learning.shown_dream import ShownDream
from ..core.errors import SkillkeepError
from .display.dreams import applied_lines, proposal_block
from .editor import edit_text
from .keystrokes import QUIT, Keys
from .output import Output

_CHOICES = {
    "a": "approve",
    "r": "reject",
    "e": "edit",
    "s": "skip",
    "l": "list all the rest",
    "d": "discard the dream",
    QUIT: "quit",
}
_YES_OR_NO = {"y": "yes", "n": "no"}


async def edit_proposal(cli: Output, dreams: Dreams, dream: str, id: str) -> Proposal | None:
    """Opens each text of a proposal in the editor. Gives the proposal, or None when nothing was changed."""
    edited: Proposal | None = None
    for number in range(len(await dreams.review.texts(dream, id))):
        # Read again each time, since an edit changes the proposal's digest.
        was = (await dreams.review.texts(dream, id))[number]
        edited = await edit_text(cli, was.text, was.file_name, partial(dreams.review.edit, dream, id, was)) or edited
    return edited


class TerminalReview:
    """One review of all the dreams that wait."""

    def __init__(self, cli: Output, dreams: Dreams, waiting: list[ShownDream]) -> None:
        self._cli, self._dreams, self._waiting, self._keys = cli, dreams, waiting, Keys(cli)
        self._left = [(dream, id) for dream in waiting for id in dream.undecided]
        self._on_screen: ShownDream | None = None

    async def run(self, backup_root: Path | None) -> None:
        while self._left:
            try:
                await self._ask_about_next()
            except SkillkeepError as error:
                self._say_refused(error)
                del self._left[0]
        await self._offer_to_apply(backup_root)

    async def _ask_about_next(self) -> None:
        """Shows the next proposal, and does what the person chooses. One that is not decided is shown again."""
        dream, id = self._left[0]
        folder = str(dream.folder)
        if not (found := await self._dreams.review.show(folder, [id])):
            del self._left[0]
            return
        up = found[0]
        self._show(dream, up.proposal, up.problem)
        offered = {"a": up.can_approve, "e": not up.problem, "l": len(self._left) > 1}
        match self._keys.choose("", {key: word for key, word in _CHOICES.items() if offered.get(key, True)}):
            case "a":
                await self._approve([up.seen])
                del self._left[0]
            case "r":
                reason = self._keys.line("Why? Whoever proposes it again is told (Enter for no reason)")
                if reason is not None:
                    await self._dreams.reject(folder, [id], reason)
                del self._left[0]
            case "e":
                with self._going_on():
                    await edit_proposal(self._cli, self._dreams, folder, id)
            case "s":
                del self._left[0]
            case "l":
                await self._offer_the_rest()
            case "d":
                if self._keys.choose("Discard all that is left of this dream? ", _YES_OR_NO) == "y":
                    await self._dreams.discard(folder)
                    self._left = [(other, id) for other, id in self._left if other is not dream]
            case _:
                self._left.clear()

    async def _offer_the_rest(self) -> None:
        """Shows all that is left, and approves it on one yes. A conflict is then asked about by itself."""
        seen: list[Seen] = []
        self._on_screen = None
        for dream in self._waiting:
            if not (ids := [id for other, id in self._left if other is dream]):
                continue
            with self._going_on():
                for up in await self._dreams.review.show(str(dream.folder), ids):
                    self._show(dream, up.proposal, up.problem)
                    if not up.problem:
                        seen.append(up.seen)
        self._cli.say("")
        if seen and self._keys.choose(f"Approve the {counted(len(seen), 'proposal')} shown? ", _YES_OR_NO) == "y":
            await self._approve(seen)

    async def _approve(self, seen: Sequence[Seen]) -> None:
        for refusal in (await self._dreams.review.approve(seen)).refusals:
            self._say_refused(refusal)

    async def _offer_to_apply(self, backup_root: Path | None) -> None:
        ready: list[tuple[ShownDream, list[str]]] = []
        for dream in self._waiting:
            with self._going_on():
                if ids := await self._dreams.review.approved(str(dream.folder)):
                    ready.append((dream, ids))
        if not ready:
            return
        count = sum(len(ids) for _, ids in ready)
        what = ", ".join(ready[0][1]) if len(self._waiting) == 1 else counted(count, "approved proposal")
        self._cli.say("")
        if self._keys.choose(f"Apply {what} now? ", _YES_OR_NO) != "y":
            commands = " && ".join(dream.action("apply").command for dream, _ in ready)
            self._cli.say(f"The approvals are kept. To apply them: {commands}")
            return
        for dream, _ in ready:
            with self._going_on():
                applied = await self._dreams.apply(str(dream.folder), backup_root=backup_root)
                self._cli.say(*applied_lines(self._cli, applied))

    def _show(self, dream: ShownDream, proposal: Proposal, problem: str) -> None:
        cli, waiting = self._cli, self._waiting
        if dream is not self._on_screen:
            place = f" ({waiting.index(dream) + 1} of {len(waiting)})" if len(waiting) > 1 else ""
            cli.say("", cli.style(f"Dream {dream.id}{place}", "bold"), f"{dream.origin}.")
            cli.say(*(cli.style(one_line(note), "dim") for note in dream.manifest.notes))
            self._on_screen = dream
        cli.say("", *proposal_block(cli, proposal, problem))

    def _say_refused(self, error: SkillkeepError) -> None:
        self._cli.say(self._cli.style(error.worded(str), "red"))

    @contextmanager
    def _going_on(self) -> Generator[None]:
        """Shows a refusal, and lets the review go on."""
        try:
            yield
        except SkillkeepError as error:
            self._say_refused(error)
