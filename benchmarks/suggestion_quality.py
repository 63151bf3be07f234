"""How well the library knows when to speak: python benchmarks/suggestion_quality.py DATA_FOLDER

The folder holds corpus/, queries.jsonl (tasks by the skills' authors) and queries-extra.jsonl (chatter, paraphrases).
Each small library is drawn for its task four times: twice at random, and twice with up to half of it from the needed
skill's own repository. Figures for tasks are means over sources, as in search_quality.py.
"""

import argparse
import asyncio
import json
import random
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from skillkeep.core.api import Actor
from skillkeep.core.curator.review.overlap import find_overlaps
from skillkeep.core.library.library import Library, open_library
from skillkeep.core.search.index_view import IndexView
from skillkeep.core.search.query import by_text, judge, prepare
from skillkeep.core.search.use.learning import learn, query_log, remember, with_learning
from skillkeep.core.search.use.suggesting import sure_in
from skillkeep.core.store.records import Skill
from skillkeep.core.store.tables.search.postings import BLOCK, WEIGHT_BITS, encode, unpack
from skillkeep.core.store.tables.search.search_index import Postings

SIZES, DRAWS, SPLITS = (5, 20, 150), 4, 10
AGENT = Actor("agent", "benchmark")
ROWS = {
    "right": "A needed skill is suggested",
    "absent": "A suggestion on a task whose skill is absent",
    "chatter": "A suggestion on chatter",
    "paraphrase": "A needed skill is suggested for a paraphrase",
    "hidden": '"Nothing fits" hides a right answer',
    "refused": '"Nothing fits" on chatter',
}


class Sample(IndexView):
    """The index of a library that holds only some of the skills. Indexing thousands of libraries would take hours."""

    def __init__(self, library: Library, keys: Collection[int]) -> None:
        super().__init__(library)
        self.size, self._slots = len(keys), defaultdict[int, set[int]](set)
        for key in keys:
            self._slots[key // BLOCK].add(key % BLOCK)

    async def postings(self, terms: Collection[int]) -> list[Postings]:
        rows: list[Postings] = []
        for term, block, about, text, *_ in await super().postings(terms):
            if in_text := self._kept(block, text):
                in_about = self._kept(block, about)
                text, weight = encode(in_text)
                rows.append((term, block, encode(in_about)[0], text, len(in_about), len(in_text), weight))
        return rows

    def _kept(self, block: int, data: bytes) -> list[int]:
        if len(data) == BLOCK:
            return [slot << WEIGHT_BITS | data[slot] for slot in self._slots[block] if data[slot]]
        return [entry for entry in unpack(data) if entry >> WEIGHT_BITS in self._slots[block]]


class Libraries:
    """Draws libraries from the corpus. Each also holds the skills that ship with Skillkeep."""

    def __init__(self, library: Library, twins: dict[str, set[str]]) -> None:
        self._library, self._twins, self._random = library, twins, random.Random(0)
        skills = sorted(library.catalogue.served.values(), key=lambda skill: skill.id)
        self.audience = library.audience(AGENT)
        self.corpus = {skill.id: skill.key for skill in skills if skill.origin != "bundled"}
        self._bundled = [skill.key for skill in skills if skill.origin == "bundled"]

    def draw(self, size: int, needed: list[str], present: bool = True) -> list[IndexView]:
        """Libraries with one of the needed skills or, unless `present`, with none of them and none of their twins."""
        absent = set() if present else set(needed).union(*(self._twins[id] for id in needed))
        if size not in SIZES:
            return [IndexView(self._library, gone=[self.corpus[id] for id in absent])]
        others = [id for id in self.corpus if id not in absent and id not in needed]
        views: list[IndexView] = []
        for draw in range(DRAWS):
            one = self._random.sample(needed, min(1, len(needed)))
            kin = [id for id in others if id.split("/")[0] == one[0].split("/")[0]] if one and draw % 2 else []
            first = [*(one if present else []), *self._random.sample(kin, min(len(kin), size // 2))]
            ids = list(dict.fromkeys([*first, *self._random.sample(others, size)]))[:size]
            views.append(Sample(self._library, [*(self.corpus[id] for id in ids), *self._bundled]))
        return views


def shown(skill: Skill) -> bool:
    return not skill.hidden


def mean_of_sources(outcomes: dict[str, list[bool]]) -> float:
    return 100 * statistics.fmean(map(statistics.fmean, outcomes.values()))


async def speaking(libraries: Libraries, size: int, tasks: list[dict], extra: list[dict]) -> dict[str, float]:
    """The percentage for each of ROWS, in libraries of one size."""
    seen: dict[str, dict[str, list[bool]]] = {row: defaultdict(list) for row in ROWS}
    audience = libraries.audience
    for task in [*tasks, *(one for one in extra if one["source"] in ROWS)]:
        query, needed, source = task["query"], task["relevant"], task["source"]
        for view in libraries.draw(size, needed):
            suggested = [hit.skill.id for hit in await sure_in(view, query, audience)]
            counted = set(needed).intersection(suggested) if needed else suggested
            seen[source if source in ROWS else "right"][source].append(bool(counted))
            if source != "paraphrase":
                hits = (await by_text(view, query, shown))[:5]
                would_help = not needed or any(hit.skill.id in needed for hit in hits)
                seen["hidden" if needed else "refused"][source].append(would_help and judge(query, hits) == "none")
        for view in [] if source in ROWS else libraries.draw(size, needed, present=False):
            seen["absent"][source].append(bool(await sure_in(view, query, audience)))
    return {row: mean_of_sources(outcomes) for row, outcomes in seen.items()}


async def gain_from_use(library: Library, tasks: list[dict]) -> float:
    """Points of Hit@1 gained on half of the tasks, after agents searched for the others and opened what was right."""
    view = IndexView(library)
    searches = [(task, await by_text(view, task["query"], shown)) for task in tasks]
    gains: list[float] = []
    for split in range(SPLITS):
        query_log(library).erase()
        random.Random(split).shuffle(searches)
        for task, hits in searches[::2]:
            remember(library, AGENT, "search", task["query"], "good", hits[:5])
            if right := [hit.skill for hit in hits[:5] if hit.skill.id in task["relevant"]]:
                learn(library, AGENT, right[0])
        before, after = defaultdict[str, list[bool]](list), defaultdict[str, list[bool]](list)
        for task, hits in searches[1::2]:
            before[task["source"]].append(hits[0].skill.id in task["relevant"])
            after[task["source"]].append(with_learning(library, task["query"], hits)[0].skill.id in task["relevant"])
        gains.append(mean_of_sources(after) - mean_of_sources(before))
    return statistics.fmean(gains)


async def report(corpus: Path, tasks: list[dict], extra: list[dict]) -> None:
    with tempfile.TemporaryDirectory() as home:
        async with open_library(Path(home), [str(corpus)]) as library:
            await prepare(library)
            twins = defaultdict[str, set[str]](set)
            for overlap in await find_overlaps(library):
                twins[overlap.a.id].add(overlap.b.id)
                twins[overlap.b.id].add(overlap.a.id)
            libraries = Libraries(library, twins)
            columns = {size: await speaking(libraries, size, tasks, extra) for size in (*SIZES, len(libraries.corpus))}
            print("| Percent of cases | " + " | ".join(f"{size:,} skills" for size in columns) + " |")
            print("|---|" + "--:|" * len(columns))
            for row, title in ROWS.items():
                print(f"| {title} | " + " | ".join(f"{column[row]:.1f}" for column in columns.values()) + " |")
            print(f"\nGain in Hit@1 from use: {await gain_from_use(library, tasks):.1f} points")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use only every Nth query, for a quick look")
    args = parser.parse_args()
    files = [args.data / "queries.jsonl", args.data / "queries-extra.jsonl"]
    if not (args.data / "corpus").is_dir() or not all(file.is_file() for file in files):
        parser.error("give a folder that holds corpus/, queries.jsonl and queries-extra.jsonl")
    lines = [file.read_text(encoding="utf-8").splitlines()[:: args.every] for file in files]
    tasks, extra = ([json.loads(line) for line in each if line.strip()] for each in lines)
    asyncio.run(report(args.data / "corpus", tasks, extra))
    return 0


if __name__ == "__main__":
    sys.exit(main())
