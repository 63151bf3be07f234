"""Telling, before a change is made, which queries would no longer find their skills."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ...errors import Action, SkillkeepError
from ...library.library import Library
from ...library.projects.registry import Project
from ...skills.document import CODEX_FILE, is_manual_in_codex, read_skill
from ...store.journal.draft import Draft
from ...store.records import Skill
from ...text.encoding import decode
from ...text.phrases import counted
from ..analysis import about, read_main
from ..analysts import analyse_some
from ..index_view import IndexView
from ..indexer import LARGE_JOB, Indexer
from ..terms import Analyser
from .probes import Probe, ShippedEvals, remembered_probes
from .replay import Replay, distinct

# A writer waits for this, so it replays only the queries that are most at risk. `check` replays them all.
_MOST_REPLAYED, _MOST_WARNINGS = 100, 10
_NOT_REPLAYED = f"The search index is not ready, so no query was replayed. The owner's {Action('check')} does that."


@dataclass(frozen=True, slots=True)
class _Rewrite:
    """A skill that a change makes, edits or brings back."""

    old: Skill | None
    new: Skill
    data: bytes


async def query_warnings(library: Library, draft: Draft, here: Project | None, keys: Collection[int]) -> list[str]:
    """Returns a sentence for each skill that would lose queries, with counts and ids but never a query.

    It weighs what the draft does to the skills of `keys`. A fault in search must not stop a write.
    """
    with suppress(SkillkeepError, ValueError, TypeError):
        after = [skill for key, skill in draft.after.items() if key in keys]
        losses = await _losses(library, draft, here, after)
        return [_NOT_REPLAYED] if losses is None else _sentences(losses)
    return []


async def _losses(
    library: Library, draft: Draft, here: Project | None, after: Sequence[Skill]
) -> Counter[tuple[str, str | None]] | None:
    """Counts the queries that are found now and would be lost, by the id that loses them and the id that gets them.

    Returns None when the index is too far behind to tell.
    """
    gone = [skill for skill in after if skill.state == "archived" and _was_live(draft, skill)]
    left = {skill.key for skill in gone}
    changed = [skill for skill in after if skill.state != "archived" and _is_rewritten(draft, skill)]
    losses = Counter[tuple[str, str | None]]()
    if not changed and not any(skill.absorbed_into for skill in gone):
        return losses
    # Few edits touch a description, and only those are worth a look into every other skill's folder.
    own = [draft.before[skill.key] for skill in (*changed, *gone) if skill.key in draft.before]
    described = any(_is_described_anew(draft, skill) for skill in changed)
    sources = list(library.catalogue.served.values()) if described else own
    reworded = None if described or gone else _reworded(draft, changed)
    probes = [*remembered_probes(library, reworded), *(await library.cache(ShippedEvals).probes(sources, []))]
    replay = Replay(library, here, probes)
    probes = [probe for probe in distinct(probes) if probe.case.wanted and replay.applies(probe)]
    rewrites = list(_rewrites(draft, changed)) if probes else []
    size = sum(len(one.data) for one in rewrites) + sum(len(probe.case.query) for probe in probes)
    if not probes or not (at_risk := await analyse_some(size, partial(_at_risk, probes, rewrites, left))):
        return losses

    due, _ = await library.cache(Indexer).lag()
    if len(due) >= LARGE_JOB:
        # Every other writer would wait for that job.
        return None
    await library.cache(Indexer).catch_up()
    written = [(one.new, one.data) for one in rewrites]
    now, then = IndexView(library), await analyse_some(size, partial(IndexView, library, written, left))
    becomes = {one.new.key: one.new for one in rewrites}
    for probe in at_risk:
        heir = draft.after.get(probe.skill.key, probe.skill)
        if heir.state == "archived":
            heir = draft.after.get(heir.absorbed_into or 0) or library.catalogue.rows.get(heir.absorbed_into or 0)
        moved = heir and replace(probe, skill=becomes.get(heir.key, heir))
        if not moved or not replay.applies(moved):
            continue
        if (lost := await replay.lost(then, moved)) and not await replay.lost(now, probe):
            losses[moved.skill.id, lost.to and lost.to.id] += 1
    return losses


def _was_live(draft: Draft, skill: Skill) -> bool:
    return skill.key in draft.before and draft.before[skill.key].state != "archived"


def _is_rewritten(draft: Draft, skill: Skill) -> bool:
    return not _was_live(draft, skill) or any(edit.file == skill.main for edit in draft.edits(skill.key))


def _is_described_anew(draft: Draft, skill: Skill) -> bool:
    return not _was_live(draft, skill) or any(about(one.new) != about(skill) for one in _rewrites(draft, [skill]))


def _reworded(draft: Draft, skills: Sequence[Skill]) -> set[int]:
    """Returns the terms that edits to these skills may add or take away. Only a query with one of them can shift."""
    differing = Analyser().differing
    texts = [(read_main(draft.before[skill.key]), draft.read(skill, skill.main) or b"") for skill in skills]
    return {term for old, new in texts for term in differing(decode(old).text, decode(new).text)}


def _rewrites(draft: Draft, skills: Sequence[Skill]) -> Iterator[_Rewrite]:
    for skill in skills:
        # An import may bring a SKILL.md that cannot be served, and so will be in no search.
        with suppress(SkillkeepError):
            new = read_skill(data := draft.read(skill, skill.main) or b"", skill.leaf_name)
            read = {"name": new.name, "description": new.description, "platforms": " ".join(new.platforms)}
            old = draft.before[skill.key] if _was_live(draft, skill) else None
            manual = new.manual or is_manual_in_codex(draft.read(skill, CODEX_FILE) or b"")
            yield _Rewrite(old, replace(skill, manual=manual, when_to_use=new.when_to_use, **read), data)


def _at_risk(probes: Sequence[Probe], rewrites: Sequence[_Rewrite], merged: Collection[int]) -> list[Probe]:
    """Returns the probes that have a word which their skill loses, or another skill gains: the most such first."""
    analyser = Analyser()

    def terms(skill: Skill | None, data: bytes) -> tuple[set[int], set[int]]:
        return set(analyser.terms(about(skill) if skill else "")), set(analyser.terms(decode(data).text))

    gained, dropped = Counter[int](), dict[int, set[int]]()
    for one in rewrites:
        old, new = terms(one.old, read_main(one.old) if one.old else b""), terms(one.new, one.data)
        gained.update([*(new[0] - old[0]), *(new[1] - old[1])])
        dropped[one.new.key] = (old[0] - new[0]) | (old[1] - new[1])

    def risk(probe: Probe) -> float:
        asked, key = set(analyser.terms(probe.case.query)), probe.skill.key
        if key in merged or asked & dropped.get(key, set()):
            return 3
        return sum(min(2, gained[term]) for term in asked) / (len(asked) or 1)

    risks = sorted(((risk(probe), probe) for probe in probes), key=lambda pair: -pair[0])
    return [probe for risk, probe in risks[:_MOST_REPLAYED] if risk]


def _sentences(losses: Counter[tuple[str, str | None]]) -> list[str]:
    lines = [
        f"With this change, {counted(count, 'query that finds', 'queries that find')} {id} "
        f"{'finds' if count == 1 else 'find'} {f'{to} instead' if to else 'nothing'}."
        for (id, to), count in losses.most_common(_MOST_WARNINGS)
    ]
    if lines:
        lines[-1] += f" If that is not meant, mend the descriptions; the owner's {Action('check')} shows the queries."
    return lines
