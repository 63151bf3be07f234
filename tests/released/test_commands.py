"""What each command prints and how it exits. Every script is run twice: as it stands, and with --json.

A line that starts with `!` must exit with 1, and any other with 0. DREAM is the newest dream.
"""

import json
import shlex
from pathlib import Path

import pytest

from support.skills import make_skill

JSON_KEYS = Path(__file__).parent / "json_keys"

SCRIPTS = {
    "browse": """
        list
        list --category ops
        ! list --category nothing
        search deploy the Hugo blog --limit 2
        search xylophone
        show backup-db
        show backup-db references/hosts.md
        ! show blog-deplyo
        ! show backup-db nothing.md
        doctor
        ! doctor --skills broken
        import untidy
        doctor --fix
    """,
    "lifecycle": """
        pin blog-deploy
        pin ship-blog --editable
        unpin blog-deploy ship-blog
        adopt --category ops
        adopt --all
        archive ship-blog
        list --all
        restore ship-blog
        ! restore nothing
        ! archive dreaming
        log
        log ship-blog --limit 1
        diff 3
        ! diff 999
        ! diff one
        undo
        undo 3
        ! undo 999
        ! purge ship-blog
        purge ship-blog --yes
    """,
    "memory": """
        memory add The CI runs on Debian.
        memory show
        memory show --target user
        memory show --target fact
        memory remove Debian
        ! memory remove nothing
        log memory
    """,
    "curate": """
        curate status
        curate overlaps
        curate run --dry-run
        curate run --as-of 2100-01-01
        curate run
        curate review blog-deploy
        curate review --dry-run
        curate review
        ! curate review nothing
        curate pause
        curate resume
        curate status
    """,
    "dream": """
        dream status
        dream create --source notes.md --dry-run
        dream create --source notes.md
        dream status
        dream diff
        dream validate
        dream review
        ! dream apply
        dream approve DREAM p1
        dream reject DREAM p2 --reason Untrue.
        dream apply --dry-run
        dream apply DREAM --approve p3
        dream revert DREAM --dry-run
        dream revert DREAM
        dream create --source later.md
        dream expire --days 0 --dry-run
        dream expire
        dream discard DREAM
        ! dream diff nothing
        ! dream create --source nothing.md
    """,
    "guidance": """
        guidance patterns
        guidance show
        guidance bench --pattern gives-up --sample 2 --dry-run
        guidance bench --pattern gives-up --sample 2 --concurrency 1
        guidance show
        guidance show --run 1
        guidance tune --pattern gives-up --sample 6 --repeats 1 --dry-run
        guidance tune --pattern gives-up --sample 6 --repeats 1 --candidate Persist.
        ! guidance bench --pattern nothing
        guidance export --model some-model
        guidance remove --model some-model
        ! guidance remove --model some-model
    """,
    "exchange": """
        import theirs --dry-run
        import theirs --category dev --adopt
        import theirs --move
        ! import nothing
        export out lint backup-db
        export out.zip --category ops --exact
        ! export other nothing
        install ./team --dry-run
        install ./team
        show review
        update
        update review --ref v2 --dry-run
        update review --ref v2
        uninstall triage
        ! uninstall blog-deploy
        ! install ./nothing
        backup home.tar.gz
        ! backup home.tar.gz --restore
        backup home.tar.gz --restore --yes
    """,
    "token": """
        token list
        token create laptop --scope write
        ! token create laptop --scope read
        token list
        token revoke laptop
        ! token revoke nothing
        token list --all
        ! token reset
        token reset --yes
    """,
    "connect": """
        connect cursor --dry-run
        connect cursor
        connect cursor
        connect claude-code --project
        ! connect goose --project
        disconnect cursor --dry-run
        disconnect cursor
        disconnect cursor
    """,
}


@pytest.fixture
def play(cli, clock, full_home, model, repository, working_folder):
    """Runs a script, and yields each line with its result."""
    make_skill(working_folder, "theirs/lint")
    make_skill(working_folder, "broken/empty", text="")
    make_skill(working_folder, "untidy/colon", text="---\nname: colon\ndescription: Use when: ever\n---\nSteps.\n")
    markers = ["memory: Deploys are on Tuesdays.", "user: Lives in Oslo.", "skill: path=skills/lint.md | Run ruff."]
    Path("notes.md").write_bytes("".join(f"DREAM: {marker}\n" for marker in markers).encode())
    Path("later.md").write_bytes(b"DREAM: memory: The CI runs on Debian.\nDREAM: memroy: A slip.\n")

    def run(script, *more):
        for line in map(str.strip, SCRIPTS[script].strip().splitlines()):
            # Dreams are listed by the second in which they were made.
            clock.advance(seconds=1)
            words = shlex.split(line.removeprefix("!"))
            if "DREAM" in words:
                words[words.index("DREAM")] = cli("dream", "status", "--json").json[0]["id"]
            yield line, cli(*words, *more, code=1 if line.startswith("!") else 0)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS)
def test_plain_output(play, pin, script):
    parts = [f"$ {line}\n{ran.out}" + (f"[stderr]\n{ran.err}" if ran.err else "") for line, ran in play(script)]
    pin(f"cli-{script}", *(part.removesuffix("\n") for part in parts))


def keys_of(value, path=""):
    """Each path to a value, with its type: `[].id:str`. A null says only that its key is there."""
    yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from keys_of(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys_of(inner, f"{path}[]")
    if value is not None:
        yield f"{path}:{type(value).__name__}"


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS)
def test_json_output_has_at_least_the_released_keys(play, script):
    found = {}
    for line, ran in play(script, "--json"):
        found.setdefault(line, set()).update(keys_of(ran.json) if ran.out else [])
    released = json.loads((JSON_KEYS / f"{script}.json").read_bytes())
    missing = {line: set(keys) - found[line] for line, keys in released.items()}
    assert {line: keys for line, keys in missing.items() if keys} == {}
