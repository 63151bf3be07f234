"""A dream that `update` or `sync` staged may change an installed or pinned skill, on a person's yes only."""

import pytest

from skillkeep.core.changes.operations import FileOperation, SourceOperation
from skillkeep.core.dreams.records import Idea
from skillkeep.core.dreams.stage import stage
from skillkeep.core.errors import RefusedError
from skillkeep.core.library.callers.access import Actor
from support.agent import text_of
from support.git import commit_all, git
from support.skills import make_skill

pytestmark = pytest.mark.anyio

PICTURE = b"\x89PNG\xff\x00"


@pytest.fixture
def installed(cli, home, tmp_path):
    make_skill(tmp_path / "repository", "deploy", body="One.\n\nTwo.\n\nThree.\n", files={"old.txt": "old"})
    git(tmp_path / "repository", "init", "-q")
    commit_all(tmp_path / "repository")
    cli("install", tmp_path / "repository")
    cli("pin", "deploy")
    return home / "skills/deploy"


async def staged(library, installed, via):
    operations = [
        FileOperation.of("deploy", "SKILL.md", (installed / "SKILL.md").read_bytes().replace(b"One.", b"First.")),
        FileOperation.of("deploy", "assets/a.png", PICTURE, executable=True),
        FileOperation.of("deploy", "old.txt", None),
        SourceOperation(name="deploy", install_source="{}"),
    ]
    return (await stage(library, Actor("agent", via), [Idea(operations)], via=via, required=1)).id


@pytest.mark.parametrize("via", ["update", "sync"])
async def test_only_a_person_applies_it_and_the_pin_stays(library, installed, connect, cli, via):
    id = await staged(library, installed, via)
    async with connect() as agent:
        assert "only a person takes" in text_of(await agent.call("dream_apply", id=id, approve=["all"]))
    assert (installed / "old.txt").exists()
    main = installed / "SKILL.md"
    main.write_bytes(main.read_bytes().replace(b"Three.", b"Last."))

    cli("dream", "apply", id, "--approve", "all", "--yes")

    assert b"First.\n\nTwo.\n\nLast." in main.read_bytes()
    assert (installed / "assets/a.png").read_bytes() == PICTURE
    assert not (installed / "old.txt").exists()
    await library.fresh(force=True)
    skill = await library.resolve("deploy")
    assert (skill.origin, skill.pin, skill.source) == ("installed", "locked", "{}")


async def test_no_other_dream_can_hold_these_operations(library, installed):
    with pytest.raises(RefusedError, match="Only a dream that an update or a sync staged"):
        await staged(library, installed, "agent")
