"""Everyday work costs the database the same however long the history is. Cost is counted in steps, never timed."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from skillkeep.core.store.db.connections import QuickReader
from support.skills import skill_text

PILE = """
CREATE TEMP TABLE numbers AS
    WITH RECURSIVE up (n) AS (SELECT 1000 UNION ALL SELECT n + 1 FROM up LIMIT 20000) SELECT n, n % 2 * key AS skill
    FROM up, skills WHERE id = 'busy';
INSERT INTO changes (id, time, kind, author, summary, applied, moves, folders, shape)
    SELECT n, 0, 'agent', 'test', 'Patched', 1, '[]', '{}', '{}' FROM numbers;
INSERT INTO edits (change, skill, file, path, old_hash, old_mode, new_hash, new_mode)
    SELECT n, skill, 'a.md', 'a.md', n, 0, n + 1, 0 FROM numbers;
INSERT INTO transitions SELECT n, skill, 'busy', 'skills/busy', '{}', 0, NULL, 0 FROM numbers WHERE skill;
INSERT INTO versions SELECT skill, n, 1, 0 FROM numbers WHERE skill;
INSERT INTO blobs SELECT n, '' FROM numbers;
"""


@pytest.fixture
def steps(monkeypatch):
    """Gains an entry for each hundred steps of SQLite's machine, on any connection."""
    counted, connect = [], sqlite3.connect

    def counting(*args, **options):
        connection = connect(*args, **options)
        connection.set_progress_handler(lambda: counted.append(1), 100)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    # That reader counts steps for itself.
    monkeypatch.setattr(QuickReader, "rows", lambda *_: None)
    return counted


@pytest.mark.slow
async def test_start_up_sweeps_writes_and_the_log_cost_the_same_at_20000_changes(home, make_skill, cli, connect, steps):
    async def cost_of_a_day(word):
        steps.clear()
        async with connect() as agent:
            await agent.ok("skill_manage", action="create", name=word, content=skill_text(word))
            await agent.ok("skill_manage", action="patch", name="busy", old_string="Steps", new_string=f"{word} Steps")
            await agent.ok("memory", action="add", content=f"It is {word}.")
            with (home / "skills/busy/SKILL.md").open("a", encoding="utf-8") as file:
                file.write(f"{word}\n")
            shutil.move(home / "skills" / word, home / "skills" / f"moved-{word}")
            await agent.ok("skill_view", name="busy")
        for name in ([], ["busy"], ["memory"]):
            assert len(cli("log", *name, "--limit", 1, "--json").json) == 1
        cli("undo", "--yes")
        return len(steps)

    make_skill("busy")
    cli("adopt", "busy")
    new = await cost_of_a_day("monday")
    with closing(sqlite3.connect(home / "skillkeep.db")) as db:
        db.executescript(PILE)
    assert 0 < await cost_of_a_day("tuesday") < 2 * new
