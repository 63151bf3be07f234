"""What a review looks at, and in which order. Code decides that; a model or an agent only judges."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from anyio import to_thread

from ...changes.operations import SkillOperation
from ...dreams.inbox import list_dreams
from ...errors import SkillkeepError
from ...library.library import Library
from ...library.view import read_file, revision
from ...skills.links import links, mentioned_files
from ...store.files import served_files
from ...store.layout import HOME
from ...store.records import Skill
from ...store.tables import curator as curator_tables
from ...store.tables import dreams as dream_tables
from ...store.tables.curator import Pair, Reviewed
from ...store.tables.feedback import all_feedback
from ...store.tables.timeline import DAY, Timeline, is_ahead
from ...text.encoding import decode, with_line_feeds
from ...text.phrases import shorten
from ..ageing.rule import is_managed
from .overlap import find_overlaps

STAGED, SEEN = "staged", "seen"

_NEVER = Reviewed(0, "", SEEN)
_FINDINGS_OF_A_KIND = 5
# A person who turned a merge down has just read both skills, so their routine turn can wait.
_RESTING_DAYS = 30


@dataclass(frozen=True, slots=True)
class Case:
    """One skill to check, or two that may be one. Of two, the more used comes first."""

    skills: tuple[Skill, ...]
    findings: tuple[str, ...] = ()
    urgent: bool = False
    """Code found something that no review has seen yet."""

    @property
    def is_pair(self) -> bool:
        return len(self.skills) == 2

    @property
    def key(self) -> Pair:
        return _pair(self.skills[0], self.skills[-1])

    @property
    def title(self) -> str:
        return " and ".join(skill.id for skill in self.skills)

    def revisions(self) -> str:
        return " ".join(revision(skill) for skill in sorted(self.skills, key=lambda skill: skill.key))


def is_reviewable(library: Library, skill: Skill) -> bool:
    """Whether the curator manages a skill and any that it lies in. A linked skill's files are not the library's."""
    folders, folder = library.catalogue.folders[HOME], skill.folder
    outer = [folders.get(folder[:at]) for at, letter in enumerate(folder) if letter == "/"]
    return not skill.link and all(is_managed(one) for one in (skill, *outer) if one)


async def open_to_review(library: Library) -> list[Skill]:
    """The reviewable skills, but for those with a change waiting in a dream."""
    db = library.store.db
    concerned = {key for _, key in await dream_tables.waiting_skills(db)}
    return [
        skill
        for skill in await library.skills(hidden=True)
        if is_reviewable(library, skill) and not (skill.key in concerned and await dream_tables.staged_for(db, skill))
    ]


def kept_by(model: str) -> str:
    return f"kept by {model}"


def skill_text(skill: Skill) -> str:
    """The text of a skill's SKILL.md. Reading it here is not a use."""
    return with_line_feeds(decode(read_file(skill, skill.main)).text)


async def make_shortlist(library: Library, among: Collection[int] | None = None) -> list[Case]:
    """The cases, with each skill in one: overlaps, then broken links and failures, then the longest unreviewed."""
    timeline = await library.store.usage.timeline()
    skills = [skill for skill in await open_to_review(library) if among is None or skill.key in among]
    stored = await curator_tables.reviewed(library.store.db)
    # A review that is dated ahead must not keep its skills at the back of the queue.
    reviewed = {pair: one._replace(time=0) if is_ahead(one.time, timeline.now) else one for pair, one in stored.items()}
    declined = await _declined_merges(library, timeline)
    counts = await library.store.usage.counts()
    overlaps = await find_overlaps(library, skills) if len(skills) > 1 else []
    failures: dict[int, list[tuple[float, str]]] = defaultdict(list)
    for feedback in await all_feedback(library.store.db):
        if feedback.outcome == "failed":
            failures[feedback.skill].append(
                (timeline.true_time(feedback.time), shorten(feedback.note, 400) or "no note")
            )
    settled = (STAGED, kept_by(library.config.model.label))
    resting = {key for pair, time in declined.items() if timeline.now - time < _RESTING_DAYS * DAY for key in pair}

    def choose() -> list[Case]:
        singles = {s.key: case for s in skills if (case := _examine(s, reviewed, failures.get(s.key, [])))}
        pairs: list[Case] = []
        for overlap in sorted(overlaps, key=lambda o: (reviewed.get(_pair(o.a, o.b), _NEVER).time, -o.score)):
            both = sorted((overlap.a, overlap.b), key=lambda s: (-counts.get(s.key, (0,))[0], s.since, s.id))
            last = reviewed.get(key := _pair(*both), _NEVER)
            if key in declined or not all(skill.key in singles for skill in both) or not _can_merge(*both):
                continue
            if last.verdict in settled and last.revisions == Case(tuple(both)).revisions():
                continue
            findings = [f"{skill.id}: {found}" for skill in both for found in singles.pop(skill.key).findings]
            pairs.append(Case(tuple(both), (f"Their similarity is {overlap.score:.2f}.", *findings), urgent=True))
        rest = [case for key, case in singles.items() if case.urgent or key not in resting]
        rest.sort(key=lambda case: (not case.urgent, reviewed.get(case.key, _NEVER).time, not case.findings))
        return pairs + rest

    return await to_thread.run_sync(choose, abandon_on_cancel=True)


async def note_reviewed(library: Library, verdicts: Sequence[tuple[Case, str, str]]) -> None:
    """Records each case with the revisions that were read and the verdict. A pair's skills count singly too."""
    now = library.clock().timestamp()
    notes: list[tuple[Pair, Reviewed]] = []
    for case, revisions, verdict in verdicts:
        notes.append((case.key, Reviewed(now, revisions, verdict)))
        if case.is_pair:
            each = zip(case.key, revisions.split(), strict=False)
            notes += [((key, key), Reviewed(now, one, SEEN)) for key, one in each]
    await curator_tables.note_reviewed(library.store.db, notes)


def _pair(a: Skill, b: Skill) -> Pair:
    return min(a.key, b.key), max(a.key, b.key)


def _can_merge(a: Skill, b: Skill) -> bool:
    """Whether two skills have the same platforms and visibility, and neither lies inside the other."""
    nested = a.id.startswith(b.id + "/") or b.id.startswith(a.id + "/")
    return (a.platforms, a.manual) == (b.platforms, b.manual) and not nested


def _examine(skill: Skill, reviewed: Mapping[Pair, Reviewed], failures: Sequence[tuple[float, str]]) -> Case | None:
    try:
        text = skill_text(skill)
    except SkillkeepError:
        return None

    def missing(paths: Sequence[str]) -> list[str]:
        return [path for path in paths if not os.path.exists(os.path.normpath(f"{skill.directory}/{path}"))]

    linked = missing(links(text))
    named = [path for path in missing(mentioned_files(text)) if path not in linked]
    files = served_files(skill) if named else []
    named = [path for path in named if not any(file.startswith(path) for file in files)]
    broken = [f"It links to {path}, which does not exist." for path in linked[:_FINDINGS_OF_A_KIND]]
    broken += [f"It names {path}, which is not among its files." for path in named[:_FINDINGS_OF_A_KIND]]
    last = reviewed.get((skill.key, skill.key), _NEVER)
    failed = [f"An agent reported that it failed: {note}" for _, note in failures[-_FINDINGS_OF_A_KIND:]]
    urgent = any(time > last.time for time, _ in failures) or bool(broken and last.revisions != revision(skill))
    return Case((skill,), (*broken, *failed), urgent)


async def _declined_merges(library: Library, timeline: Timeline) -> dict[Pair, float]:
    """The pairs whose merge a person turned down, whoever staged it, while neither skill has been edited since."""
    keys = await dream_tables.declined_keys(library.store.db)
    found: dict[Pair, float] = {}
    if not keys:
        return found
    staged_at = {row.id: timeline.true_time(row.time) for row in await dream_tables.all_dreams(library.store.db)}
    for dream in await list_dreams(library):
        operations = [op for proposal in dream.proposals if proposal.key in keys for op in proposal.operations]
        for op in operations:
            if isinstance(op, SkillOperation) and op.absorbed_into:
                try:
                    both = [await library.resolve(name, follow=False) for name in (op.name, op.absorbed_into)]
                except SkillkeepError:
                    continue
                time = staged_at.get(dream.id, 0)
                if not any([await _edited_since(library, skill, time, timeline) for skill in both]):
                    found[_pair(*both)] = time
    return found


async def _edited_since(library: Library, skill: Skill, time: float, timeline: Timeline) -> bool:
    """Whether a skill's files differ from what they were at that time. An edit that was undone does not count."""
    first: dict[str, str | None] = {}
    last: dict[str, str | None] = {}
    for change in await library.store.history.log(skill.key):
        for edit in change.edits if timeline.true_time(change.time) > time else ():
            if edit.skill == skill.key:
                first[edit.file] = edit.old and edit.old.hash
                last.setdefault(edit.file, edit.new and edit.new.hash)
    return first != last
