"""Random runs of git, moves, pins and agents' writes, in which no agent may change what a person wrote or pinned."""

import os
import random
import shutil

import pytest

from skillkeep.core.changes.operations import LifecycleOperation
from skillkeep.core.changes.writer import write
from skillkeep.core.library.callers.access import PERSON
from support.git import commit_all, git
from support.skills import make_skill, skill_text

SEEDS = int(os.environ.get("IDENTITY_SEEDS", "3"))
STEPS = 90
NAMES = ("deploy", "review", "backup")
PLACES = (*NAMES, *(f"ops/{name}" for name in NAMES))
WORDS = ("run", "check", "the", "tests", "tag", "a", "release", "push", "watch", "logs", "then", "ask", "merge", "or")


class Run:
    """One person, one repository in skills/ and one agent whose server stays up. Each step is a method."""

    def __init__(self, home, agent, seed):
        self.home, self.skills, self.agent, self.random = home, home / "skills", agent, random.Random(seed)
        self.protected = set()
        """Every SKILL.md that the person wrote or pinned."""
        self.trail, self.landed, self.held = [], 0, 0
        self.skills.mkdir(exist_ok=True)
        git(self.skills, "init", "-qb", "main")
        self.commits = [commit_all(self.skills)]

    async def step(self):
        by_hand = [self.author, self.commit, self.checkout, self.checkout, self.reset, self.clone, self.remove]
        by_hand += [self.move, self.rename, self.swap, self.copy_over]
        through_skillkeep = [self.pin, self.create, self.create, self.edit, self.edit, self.edit, self.delete]
        step = self.random.choice(by_hand + through_skillkeep)
        self.trail.append(step.__name__)
        if step in by_hand:
            step()
        else:
            await step()
        if self.random.random() < 0.5:
            await self.look()

    async def look(self):
        self.trail.append("look")
        await self.agent.library.fresh(force=True)

    def texts(self):
        return {place: file.read_bytes() for place in PLACES if (file := self.skills / place / "SKILL.md").exists()}

    def taken(self, count=1):
        places = list(self.texts())
        return self.noted(self.random.sample(places, count) if len(places) >= count else [])

    def free(self):
        places = [place for place in PLACES if place not in self.texts()]
        return self.noted(self.random.sample(places, min(1, len(places))))

    def noted(self, places):
        self.trail += places
        return places

    def body(self):
        return " ".join(self.random.choices(WORDS, k=self.random.choice([12, 60]))) + "\nEnd.\n"

    def author(self):
        (place,) = self.noted([self.random.choice(PLACES)])
        self.protected.add((make_skill(self.skills, place, body=self.body()) / "SKILL.md").read_bytes())

    def commit(self):
        self.commits.append(commit_all(self.skills))

    def checkout(self):
        self.commit()
        git(self.skills, "checkout", "-qB", f"branch{len(self.commits)}", self.random.choice(self.commits))

    def reset(self):
        git(self.skills, "reset", "-q", "--hard", self.random.choice(self.commits))

    def clone(self):
        was = self.skills.rename(self.home.parent / f"was{len(self.trail)}")
        git(self.home, "clone", "-q", was, "skills")

    def remove(self):
        for place in self.taken():
            shutil.rmtree(self.skills / place)

    def move(self):
        for source, target in zip(self.taken(), self.free(), strict=False):
            (self.skills / target).parent.mkdir(exist_ok=True)
            return (self.skills / source).rename(self.skills / target)
        return None

    def rename(self):
        if folder := self.move():
            old = (folder / "SKILL.md").read_bytes()
            new = f"---\nname: {folder.name}\n".encode() + old.split(b"\n", 2)[2]
            (folder / "SKILL.md").write_bytes(new)
            if old in self.protected:
                self.protected.add(new)

    def swap(self):
        if pair := [self.skills / place for place in self.taken(2)]:
            aside = pair[0].rename(self.home / "aside")
            pair[1].rename(pair[0])
            aside.rename(pair[1])

    def copy_over(self):
        if pair := self.taken(2):
            shutil.copy(*(self.skills / place / "SKILL.md" for place in pair))

    async def pin(self):
        for place in self.taken():
            # Of two folders with one text, a person may well pin only one.
            if list((texts := self.texts()).values()).count(texts[place]) == 1:
                await write(self.agent.library, PERSON, [LifecycleOperation(action="pin", name=place)])
                self.protected.add(texts[place])

    async def create(self):
        for place in self.free():
            category, _, name = place.rpartition("/")
            await self.manage(action="create", name=name, category=category, content=skill_text(name, body=self.body()))

    async def edit(self):
        for place in self.taken():
            await self.manage(action="patch", name=place, old_string="End.", new_string=f"{len(self.trail)} End.")

    async def delete(self):
        for place in self.taken():
            await self.manage(action="delete", name=place)

    async def manage(self, **arguments):
        before = self.texts()
        await self.agent.call("skill_manage", **arguments)
        after = self.texts()
        harmed = [place for place, text in before.items() if text in self.protected and after.get(place) != text]
        assert not harmed, " ".join(self.trail)
        self.landed += before != after
        self.held += before.get(arguments["name"]) in self.protected


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
async def test_no_agent_changes_what_a_person_wrote_or_pinned(home, connect, seed):
    async with connect() as agent:
        run = Run(home, agent, seed)
        # Until both sides have been tried, since a run in which agents can write nothing would prove nothing.
        while len(run.trail) < 2 * STEPS or not (run.landed and run.held):
            assert len(run.trail) < 20 * STEPS
            await run.step()
        await run.look()
        rows = [row for row in agent.library.catalogue.rows.values() if row.in_home]
        assert len({row.identity for row in rows}) == len(rows)
        assert sorted(row.id for row in rows if row.root == "skills") == sorted(run.texts())
