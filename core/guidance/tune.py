"""The loop: find failures, draft candidates, put them to the rule, and stage what survives for a person."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import Action, InvalidError
from ..library.guidance import GUIDANCE_CHARACTERS, approved_text, covers, key_in_force, model_key
from ..library.library import Library
from ..llm.client import ModelClient
from ..text.credentials import mask
from .acceptance import AcceptanceRule, added
from .bench import Estimate, estimate
from .candidates import draft, objection, tidy
from .propose import stage_guidance
from .records import Run, Trial
from .runner import Options, Runner, running
from .scenarios.load import Pattern, in_turn, sampled
from .statistics import score


@dataclass(frozen=True, slots=True)
class Tuning:
    """The plan of a tuning. `patterns` are all that there are. `key` is the model or family that it is for."""

    patterns: Sequence[Pattern]
    targets: Sequence[Pattern]
    key: str
    guidance: str
    own: Sequence[str]
    drafts: int

    def cost(self, options: Options) -> tuple[Estimate, Estimate]:
        """Returns two estimates: if nothing fails in training, and if each pattern yields guidance that holds up."""
        training = [scenario for pattern in self.targets for scenario in sampled(pattern.train, options.sample)]
        least = estimate(training, self.guidance, options.repeats)
        screening = estimate(training, self.guidance, options.repeats * (len(self.own) or self.drafts))
        finalists = min(len(self.targets), len(self.own) or len(self.targets))
        trials = finalists + (finalists > 1)
        confirming = estimate(in_turn(self.patterns, options.sample), self.guidance, options.repeats * 2 * trials)
        return least, least + screening + confirming + Estimate(requests=0 if self.own else len(self.targets))


def prepare(
    library: Library,
    model: str,
    patterns: Sequence[Pattern],
    targets: Sequence[Pattern],
    *,
    own: Sequence[str] = (),
    drafts: int = 3,
    family: str | None = None,
) -> Tuning:
    """Plans a tuning, and refuses one that cannot succeed before anything is sent."""
    key = model_key(model if family is None else f"{family.strip().removesuffix('*')}*")
    if not covers(key, model):
        raise InvalidError(f"{model} is not of the family {key}.", "Give a prefix of the model's name.")
    current = key_in_force(library.home, model)
    if family is not None and current and (not current.endswith("*") or len(current) > len(key)):
        raise InvalidError(
            f"{model} gets the guidance of {current}, which would hide that of {key}.",
            "Tune without --family, or first run {}.",
            Action("guidance remove", "--model", current),
        )
    trainable = [pattern for pattern in targets if pattern.train]
    if not trainable:
        raise InvalidError(f"The pattern {targets[0].name} has no scenarios under `train`.", "Add a few, then tune.")
    texts = list(dict.fromkeys(map(tidy, own)))
    return Tuning(patterns, trainable, key, approved_text(library.home, model), texts, drafts)


async def tune(library: Library, client: ModelClient, writer: ModelClient, tuning: Tuning, options: Options) -> Run:
    more = [[pattern.name for pattern in tuning.targets], tuning.key, list(tuning.own), tuning.drafts, writer.name]
    async with running(library, client, options, "tune", tuning.guidance, tuning.patterns, more) as runner:
        rule = AcceptanceRule(runner.play, tuning.guidance, tuning.patterns, options.sample)
        candidates, refused, notes = await _gather(runner, writer, tuning, options)
        trials, winner = await rule.decide(candidates)
        if winner and len(added(tuning.guidance, winner.text)) > GUIDANCE_CHARACTERS:
            notes.append(f"Together they pass {GUIDANCE_CHARACTERS:,} characters, so only one is staged.")
            winner = next(trial for trial in trials if trial.outcome == "accepted")
        await runner.save(trials=[*refused, *trials], notes=notes)
        dream = None
        if winner and approved_text(library.home, client.name) != tuning.guidance:
            notes.append(
                "The model's guidance changed during the run, so what was measured is out of date. Tune again."
            )
        elif winner:
            dream, skipped = await stage_guidance(library, runner.run, tuning.key, winner)
            notes += skipped
        await runner.save(dream=dream, notes=notes, finished=True)
        return runner.run


async def _gather(
    runner: Runner, writer: ModelClient, tuning: Tuning, options: Options
) -> tuple[dict[str, list[str]], list[Trial], list[str]]:
    """The candidates for each pattern that fails in training, those refused, and what else a person should know."""
    refused: dict[str, Trial] = {}
    notes: list[str] = []

    def vetted(texts: Sequence[str], names: list[str]) -> list[str]:
        for text in texts:
            if why := objection(text, tuning.guidance, tuning.patterns):
                refused[text] = Trial(text=mask(text)[:1000], patterns=names, outcome="refused", why=why)
        return [text for text in texts if text not in refused]

    own = vetted(tuning.own, [pattern.name for pattern in tuning.targets])
    if tuning.own and not own:
        return {}, list(refused.values()), notes
    training = [scenario for pattern in tuning.targets for scenario in sampled(pattern.train, options.sample)]
    (episodes,) = await runner.play("train", [tuning.guidance], training)
    await runner.save(patterns=[score(pattern.name, episodes) for pattern in tuning.targets])
    candidates: dict[str, list[str]] = {}
    for pattern, result in zip(tuning.targets, runner.run.patterns, strict=True):
        name = pattern.name
        if not result.failed:
            cause = "no training scenario failed" if result.passed else "every training trial was invalid"
            notes.append(f"{name}: {cause}, so there was nothing to mend.")
            continue
        if not own and name not in runner.run.drafts:
            failures = [episode for episode in episodes if episode.pattern == name and episode.verdict == "fail"]
            texts = await draft(writer, pattern, failures, tuning.drafts, options.reply_tokens, options.temperature)
            await runner.save(drafts=runner.run.drafts | {name: list(map(mask, texts))})
        if not own and not runner.run.drafts[name]:
            notes.append(f"{name}: {writer.name} wrote no candidate. Try a stronger --writer, or --candidate TEXT.")
        candidates[name] = own or vetted(runner.run.drafts[name], [name])
    return candidates, list(refused.values()), notes
