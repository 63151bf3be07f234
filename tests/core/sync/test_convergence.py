"""Three homes write, move, pin, archive and sync in a random order. SYNC_SEEDS=0-49 tries more orders."""

import json
import os
import random
from collections import namedtuple
from contextlib import AsyncExitStack, suppress

import pytest

from skillkeep.core.api import Actor, LifecycleOperation, MemoryOperation, MoveOperation, SkillOperation, open_session
from skillkeep.core.errors import SkillkeepError
from skillkeep.core.store.records import PIN_STRENGTH
from support.machines import Machine
from support.skills import skill_text

pytestmark = [pytest.mark.slow, pytest.mark.anyio]

FIRST, LAST = map(int, os.environ.get("SYNC_SEEDS", "0-2").split("-"))
STEPS = 120
IDS = ["alpha", "beta", "gamma", "ops/alpha", "ops/delta", "web/omega"]
ACTIONS = {"sync": 6, "create": 3, "write": 6, "file": 1, "move": 3, "pin": 1, "archive": 2, "restore": 1, "memory": 3}

Standing = namedtuple("Standing", "id origin state pin put_away digest former_ids")


class Home(Machine):
    async def open(self, stack, remote):
        self.session = await stack.enter_async_context(open_session(self.home, clock=self.clock))
        await self.session.sync.join(await self.session.sync.preview(str(remote)))

    async def standing(self):
        skills = await self.session._library.skills(archived=True, hidden=True)
        return {s.identity: Standing(*(getattr(s, name) for name in Standing._fields)) for s in skills if s.in_home}

    async def act(self, rng, action, text):
        """Does one thing. Gives whether it was acknowledged as saving the text."""
        standing = (await self.standing()).values()
        fitting = [skill for skill in standing if (skill.state == "archived") == (action == "restore")]
        name = rng.choice(sorted(skill.id for skill in fitting if action != "pin" or skill.pin != "locked") or ["none"])
        match action:
            case "create":
                category, _, name = rng.choice(IDS).rpartition("/")
                content = skill_text(name, body=f"{text}\n\n[a]\n\n[b]\n\n[c]\n")
                operation = SkillOperation(action="create", name=name, category=category, content=content)
            case "write":
                slot = rng.choice(["[a]", "[b]", "[c]"])
                operation = SkillOperation(action="patch", name=name, old_string=slot, new_string=f"{slot} {text}")
            case "file":
                operation = SkillOperation(action="write_file", name=name, file_path=f"{text}.md", file_content=text)
            case "move":
                operation = MoveOperation(name=name, to=rng.choice(IDS))
            case "memory":
                fact = json.dumps({"key": f"of {self.home.name} {text}", "value": text})
                operation = MemoryOperation(
                    action="add", **rng.choice([{"content": text}, {"content": fact, "target": "fact"}])
                )
            case _:
                operation = LifecycleOperation(action=action, name=name, editable=rng.random() < 0.5)
        writer = self.session.for_agent(Actor("agent", "test"), True) if action == "create" else self.session
        with suppress(SkillkeepError):
            return bool((await writer.changes.write([operation])).change) and text in operation.model_dump_json()
        return False


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
async def test_three_homes_converge_and_lose_nothing(seed, remote, tmp_path, clock):
    rng, homes = random.Random(seed), [Home(tmp_path / name, clock) for name in "abc"]
    texts = []
    async with AsyncExitStack() as stack:
        for home in homes:
            await home.open(stack, remote)
        for step in range(STEPS):
            home, (action,) = rng.choice(homes), rng.choices([*ACTIONS], [*ACTIONS.values()])
            if action == "sync":
                before = await home.standing()
                assert (await home.session.sync.run()).held_back == []
                after = await home.standing()
                assert all(PIN_STRENGTH[after[id].pin] >= PIN_STRENGTH[before[id].pin] for id in before.keys() & after)
                assert not [path for path, data in home.files().items() if b"<<<<<<<" in data or b">>>>>>>" in data]
            elif await home.act(rng, action, text := f"text-{step:03}"):
                texts.append(text)
        pins = [await home.standing() for home in homes]
        for home in homes * 2:
            await home.session.sync.run()
        commits = remote.commits()
        assert [(await home.session.sync.run()).taken for home in homes] == [[], [], []]
        assert remote.commits() == commits

        final = await homes[0].standing()
        for home in homes:
            assert (await home.standing(), home.files()) == (final, homes[0].files())
            dreams = (await home.session.sync.status()).conflicts
            held = home.files("skills", "archive", "memories", *(f"dreams/{id}" for id in dreams))
            assert [text for text in texts if text.encode() not in b"".join(held.values())] == []
        for id in final:
            strengths = [PIN_STRENGTH[standing[id].pin] for standing in pins if id in standing]
            assert PIN_STRENGTH[final[id].pin] >= max(strengths, default=0)
        assert len(texts) > STEPS / 6
