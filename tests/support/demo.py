"""A month in the life of a small library, made through the real tools. The README's picture shows it."""

import random
from datetime import UTC, datetime, timedelta
from functools import partial

from skillkeep.core.guidance.records import Comparison, Run, Score, Trial
from skillkeep.core.library.library import open_library
from support.agent import in_process
from support.cli import run_cli
from support.skills import make_skill, skill_text

RELEASE = """# Cut a release

Run these from a clean checkout of `main`.

1. Update `CHANGELOG.md`, with the newest entry first.
2. Run the tests with `make test` before you tag.
3. Tag the commit and push the tag.

```sh
git tag -s "v$VERSION" -m "Release $VERSION"
git push origin "v$VERSION"  # CI builds and uploads the wheel
```

| If | Then |
|---|---|
| CI fails on the tag | Fix it, and release the next patch version |
| The upload is refused | See [the checklist](references/checklist.md) |
"""
MINE = {
    "release/cut-a-release": ("Tag, build and publish a release. Use when asked to ship a new version.", RELEASE),
    "writing/commit-messages": (
        "Write commit messages in the house style. Use when committing.",
        "# Commit messages\n\nA short imperative subject. The body says why, not what.\n",
    ),
}
LEARNED = {
    "data/postgres-migrations": "Change a large Postgres table without locking it. Use when writing a migration.",
    "testing/flaky-tests": "Find why a test fails only sometimes, by seed and by order. Use when CI is flaky.",
    "testing/flaky-test-hunt": "Find why a test fails only sometimes, by order and by seed. Use when CI is flaky.",
    "ops/rotate-certificates": "Renew and roll out TLS certificates. Use when a certificate is about to expire.",
    "ops/docker-build-cache": "Order a Dockerfile so that builds hit the cache. Use when image builds are slow.",
    "web/profile-slow-page": "Find what makes a page slow, from a trace. Use when a page loads slowly.",
}
MEMORY = ("Staging is reset every Monday at 06:00 UTC.", "Python projects use uv, and ruff with a line length of 120.")


async def build(home):
    now = datetime.now(UTC)
    time = now - timedelta(days=45)
    cli = partial(run_cli, home=home, clock=lambda: time)
    connect = partial(in_process, home, clock=lambda: time)
    for id, (description, body) in MINE.items():
        checklist = {"references/checklist.md": "# Checklist\n\n- The version is new.\n- The token is current.\n"}
        make_skill(home / "skills", id, description, body, checklist if body is RELEASE else None)
    (home.parent / "blog").mkdir(exist_ok=True)
    cli("project", "add", home.parent / "blog")
    cli("memory", "add", "Prefers short answers, with the command first.", "--target", "user")
    cli("pin", "commit-messages")

    async with connect(name="claude-code") as claude, connect(name="codex") as codex:
        await codex.ok("skill_manage", action="create", name="old-vpn-setup", content=skill_text("old-vpn-setup"))
        time = now - timedelta(days=29, hours=6)
        for id, description in LEARNED.items():
            category, name = id.split("/")
            content = skill_text(name, description, f"# Steps\n\n{description.partition('.')[0]}.\n")
            await claude.ok("skill_manage", action="create", name=name, category=category, content=content)
        await codex.ok("memory", action="add", content=MEMORY[0])
        chance, used = random.Random(7), [*MINE, *list(LEARNED)[:2]]
        for ago in range(29, -1, -1):
            time = now - timedelta(days=ago, minutes=200)
            for _ in range(chance.randint(0, 2) if time.weekday() > 4 else chance.randint(2, 5) + (29 - ago) // 5):
                await claude.ok("skill_view", name=chance.choices(used, (2, 5, 3, 2))[0])

        cli("curate", "run")
        await claude.ok("skill_search", query="add a column to a big postgres table")
        await claude.ok("skill_view", name="postgres-migrations")
        await codex.ok("skill_search", query="export figma tokens")
        await codex.ok("memory", action="add", content=MEMORY[1])
        time = now - timedelta(minutes=95)
        lesson = {
            "old_string": "locking it.\n",
            "new_string": "locking it.\n\nCreate indexes CONCURRENTLY, outside a transaction.\n",
        }
        await claude.ok("skill_manage", action="patch", name="postgres-migrations", **lesson)
        await claude.ok(
            "skill_manage", action="feedback", name="flaky-tests", outcome="helped", note="The seed found it at once."
        )

        time = now - timedelta(minutes=40)
        patch = {
            "action": "patch",
            "name": "cut-a-release",
            "old_string": "Run the tests with `make test` before you tag.",
            "new_string": "Run the tests and the type checks with `make ci` before you tag.",
            "reason": "The last release failed in CI on a type error, which `make test` does not catch.",
            "evidence": "No, always run make ci before tagging. make test skips the type checks.",
        }
        await claude.ok("dream_stage", proposals=[patch])
        time = now - timedelta(minutes=12)
        entry = {
            "action": "add",
            "target": "memory",
            "content": "Database migrations are reviewed by a second person before they are merged.",
            "reason": "Said twice this week, in two conversations.",
        }
        await codex.ok("dream_stage", proposals=[entry])


async def add_guidance_runs(home):
    """Stores two benchmarks, without guidance and with it, and a tuning. No model is asked."""
    about = {"model": "example-8b", "endpoint": "local", "api": "chat", "time": "2026-03-01T12:00:00Z", "repeats": 1}
    counts = {"scenarios": 8, "opposites_pass_rate": 1, "passed": 0, "failed": 0, "invalid": 0, "continued": 0}
    compared = Comparison(pattern="gives-up", before=0.4, after=0.9, p=0.01, scenarios=10, left_out=0)
    trial = Trial(
        text="After an error, try another way.",
        patterns=[],
        outcome="accepted",
        why="It held up.",
        comparisons=[compared],
    )
    runs = [
        Run(
            kind="bench",
            finished=True,
            guidance=guidance,
            patterns=[Score(name="gives-up", pass_rate=rate, **counts)],
            **about,
        )
        for guidance, rate in (("", 0.5), (trial.text, 0.75))
    ]
    async with open_library(home) as library:
        for run in (*runs, Run(kind="tune", finished=True, trials=[trial], **about)):
            await library.store.db.execute(
                "INSERT INTO guidance_runs VALUES (NULL, '', 1, ?)", (run.model_dump_json(),)
            )
