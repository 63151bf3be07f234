"""Picks the moments out of a stream of passages."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...store.records import digest_of
from ...store.tables.moments import Moment, MomentKind
from ...text.credentials import mask
from ...text.cues import Cues
from ..transcripts.base import Passage, without_middle

_QUOTE_CHARACTERS = 600
_CONTEXT_CHARACTERS = 300
_COMMANDS_AFTER_A_FAILURE = 4
_ONLY_LOOKS = re.compile(
    r"(?:[ef]?grep|rg|ls|cat|find|which|diff|head|tail|test|echo|git (?:status|diff|log|show))(?: |$)"
)
_CHANGE_OF_FOLDER = re.compile(r"^\s*cd \S+ *(?:&&|;) *")
_GOES_ON = re.compile(
    r"\W*(?:(?:ok|okay|sorry|please|yes|continue|go on|go ahead|resume|proceed|继续)\W*)*", re.IGNORECASE
)


@dataclass(slots=True)
class _Conversation:
    """What has just happened in one conversation."""

    request: Passage | None = None
    last_act: Passage | None = None
    is_interrupted: bool = False
    failure: Passage | None = None
    commands_since: list[str] = field(default_factory=list[str])


def find_moments(passages: Iterable[Passage], cues: Cues) -> Iterator[Moment]:
    """Gives the moments, with credentials masked. The same words in one client and folder have the same id."""
    conversations: dict[str, _Conversation] = defaultdict(_Conversation)
    for passage in passages:
        so_far = conversations[passage.conversation]
        moment = None
        if passage.role == "user":
            moment = _spoken(passage, so_far, cues)
            so_far.request, so_far.is_interrupted = _ends(passage), False
        elif passage.event == "interrupted":
            so_far.is_interrupted = True
        elif passage.command:
            moment = _after_command(passage, so_far)
        elif passage.role == "assistant" or passage.event:
            so_far.last_act = _ends(passage)
            # A command that works once the code is mended teaches nothing about the command.
            if passage.event == "edit":
                so_far.failure = None
        if moment:
            yield moment


def _spoken(message: Passage, so_far: _Conversation, cues: Cues) -> Moment | None:
    context = [so_far.request, so_far.last_act]
    if cues.instruction(message.text):
        # Masked first, because half a credential no longer looks like one.
        text = mask(message.text)
        instruction = cues.instruction(text)
        quote = instruction.text if instruction and len(text) > _QUOTE_CHARACTERS else text
        moment = _moment("instruction", message, quote, context)
        return moment._replace(is_personal=bool(instruction and instruction.is_personal))
    if cues.is_correction(message.text):
        return _moment("correction", message, message.text, context)
    if so_far.is_interrupted and so_far.last_act and not _GOES_ON.fullmatch(message.text):
        return _moment("interruption", message, message.text, context)
    return None


def _after_command(run: Passage, so_far: _Conversation) -> Moment | None:
    """Returns a moment when a command works where one like it has just failed."""
    command, failure = _bare(run.command), so_far.failure
    if _ONLY_LOOKS.match(command):
        return None
    is_another_try = failure is not None and _are_alike(_bare(failure.command), command)
    if run.event == "failed" and not is_another_try:
        so_far.failure, so_far.commands_since = run, []
    if failure is None or run.event == "failed":
        return None
    steps = [*so_far.commands_since, run.command]
    so_far.commands_since = steps
    if is_another_try or len(steps) >= _COMMANDS_AFTER_A_FAILURE:
        so_far.failure = None
    if not is_another_try or steps == [failure.command]:
        return None
    worked = steps if run.command == failure.command else steps[-1:]
    quote = f"Failed: {_shortened(failure.command, 200)}\nWorked: {_shortened('; '.join(worked), 380)}"
    return _moment("failure", run, quote, [so_far.request, failure])


def _bare(command: str) -> str:
    return _CHANGE_OF_FOLDER.sub("", command).strip()


def _are_alike(first: str, second: str) -> bool:
    """Whether two commands share half the words of the shorter, as `npm test` and `pnpm test` do."""
    a, b = (set(re.findall(r"[^\W\d][\w.-]*", command.partition("|")[0][:500])) for command in (first, second))
    return bool(a & b) and 2 * len(a & b) >= min(len(a), len(b))


def _moment(kind: MomentKind, at: Passage, quote: str, context: list[Passage | None]) -> Moment:
    quote = _shortened(quote, _QUOTE_CHARACTERS)
    id = digest_of(f"{at.client}\0{at.folder}\0{' '.join(quote.casefold().split())}".encode())[:12]
    before = [(one.line, one.role, _shortened(one.text, _CONTEXT_CHARACTERS)) for one in context if one and one.text]
    return Moment(f"m{id}", at.path, at.line, kind, quote, sorted(before), at.folder)


def _ends(passage: Passage) -> Passage:
    return passage._replace(text=without_middle(passage.text))


def _shortened(text: str, characters: int) -> str:
    text, half = mask(text).strip(), characters // 2
    return text if len(text) <= characters else f"{text[:half]} […] {text[-half:]}"
