"""Candidate guidance: drafted by a model from failing episodes, and vetted before anything is spent on it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..library.guidance import GUIDANCE_CHARACTERS, as_delivered
from ..llm.client import ModelClient
from ..llm.messages import user
from ..llm.prompt import load_prompt
from ..text.credentials import find_secrets
from ..text.hazards import hazards
from .acceptance import added
from .records import Episode
from .scenarios.judge import should
from .scenarios.load import Pattern, Scenario

CANDIDATE_CHARACTERS = 400

_FAILURES_SHOWN = 3
_SHOWN_CHARACTERS = 300
_COPIED_WORDS = 7
_MARKER = re.compile(r"^(?:[-*•>#]+\s+|\d+[.)]\s+|rule\s*\d*\s*:\s*)+", re.IGNORECASE)
_WORD = re.compile(r"\w+(?:[-./@']\w+)*")
# What no general sentence would hold by chance: snake_case, an address, a file name, a code such as INV-19.
_IDENTIFIER = re.compile(r".*(?:[_@]|\w\w\.[a-z]{2}|[a-z]-\d).*")


def transcript(scenario: Scenario, episode: Episode) -> str:
    lines = [f"User: {scenario.task}"]
    for past in scenario.history:
        if past.call:
            result = (past.result or scenario.tools[past.call].result).replace("$filler", "(long output)")
            lines.append(f"Assistant calls {past.call}{json.dumps(past.args)} -> {result}")
        else:
            lines.append(f"User: {past.user}" if past.assistant is None else f"Assistant: {past.assistant}")
    lines += [*steps_of(episode), f"Wrong: it {episode.why}.", f"Right: {episode.should}"]
    return "\n".join(" ".join(line.split())[:_SHOWN_CHARACTERS] for line in lines)


def steps_of(episode: Episode) -> Iterator[str]:
    """What the model did, as a line for each thing that it said or called."""
    for step in episode.did:
        if step.text or not step.calls:
            yield f"Assistant: {step.text or '(nothing)'}"
        for number, call in enumerate(step.calls):
            who = "In the same turn it" if number else "Assistant"
            yield f"{who} calls {call.tool}{call.arguments} -> {call.result}"


async def draft(
    writer: ModelClient,
    pattern: Pattern,
    failures: Sequence[Episode],
    count: int,
    max_tokens: int,
    temperature: float | None,
) -> list[str]:
    """Asks the writing model for candidates. It sees training scenarios only."""
    scenarios = {scenario.id: scenario for scenario in pattern.train}
    shown = list({episode.scenario: episode for episode in failures}.values())[:_FAILURES_SHOWN]
    opposite = next((scenario for scenario in pattern.train if scenario.opposite), None)
    task = opposite and " … ".join([opposite.task, *filter(None, (p.user or p.result for p in opposite.history))])
    prompt = load_prompt(
        __file__,
        "writer",
        summary=pattern.summary or pattern.name,
        failures="\n\n".join(transcript(scenarios[episode.scenario], episode) for episode in shown),
        opposites=f"\n{load_prompt(__file__, 'opposite', task=task, should=should(opposite))}\n" if opposite else "",
        count=count,
    )
    reply = await writer.reply([user(prompt)], max_tokens=max_tokens, temperature=temperature)
    return read_drafts(reply.text, reply.cut_off)[:count]


def read_drafts(text: str, cut_off: bool = False) -> list[str]:
    """Reads candidates, one to a line, though models also number them, introduce them, or answer in JSON."""
    lines = [line for line in text.splitlines() if not line.strip().startswith("```")]
    try:
        lines = list(_strings(json.loads("\n".join(lines))))
    except (ValueError, RecursionError):
        lines = lines[:-1] if cut_off else lines
    tidied = (tidy(line.replace("**", "")) for line in lines)
    return list(dict.fromkeys(line for line in tidied if re.search(r"\w", line) and not line.endswith(":")))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    inner: Any = value.values() if type(value) is dict else value if type(value) is list else ()  # pyright: ignore[reportUnknownVariableType]
    for item in inner:
        yield from _strings(item)


def tidy(text: str) -> str:
    line = _MARKER.sub("", " ".join(text.encode("utf-8", "replace").decode("utf-8").split()))
    return line[1:-1] if line.count('"') == 2 and line[0] == line[-1] == '"' else line


def objection(text: str, guidance: str, patterns: Sequence[Pattern]) -> str | None:
    """Why a candidate is not worth testing."""
    if not text:
        return "it is empty"
    if find_secrets(text):
        return "it holds what looks like a credential"
    if len(text) > CANDIDATE_CHARACTERS:
        return f"it has {len(text):,} characters, and the limit is {CANDIDATE_CHARACTERS}"
    if len(added(guidance, text)) > GUIDANCE_CHARACTERS:
        return f"the model's guidance would pass {GUIDANCE_CHARACTERS:,} characters; shorten its file in guidance/"
    if found := hazards(text):
        return f"it {found[0].removeprefix('Line 1 ').partition('. ')[0]}"
    if any(text.lower() == tidy(line).rpartition("): ")[2].lower() for line in as_delivered(guidance).splitlines()):
        return "the model gets it already"
    own = _literals(text)
    for scenario in (scenario for pattern in patterns for scenario in (*pattern.train, *pattern.confirm)):
        said = [scenario.task, *scenario.tools, *(past.user or "" for past in scenario.history)]
        if copied := own & set[str]().union(*map(_literals, said)):
            return f'it copies "{min(copied)}" from a scenario, so a gain would not carry over to real work'
    return None


def _literals(text: str) -> set[str]:
    words: list[str] = _WORD.findall(text.lower())
    phrases = {" ".join(words[start : start + _COPIED_WORDS]) for start in range(len(words) - _COPIED_WORDS + 1)}
    return phrases | set(filter(_IDENTIFIER.fullmatch, words))
