"""Every released flag and spelling is still accepted. The layout of help and the wording of wrong usage are free."""

import re
import shlex

import pytest

from support.agent import http_server, over_http

GLOBAL = "--home ../home --skills . --yes --json"
ROOTS = "--live-root ../home --artifact-root dreams --backup-root backups --archive-root discarded"
MEASURING = (
    "--model m --base-url URL --api chat --pattern gives-up --pattern no-action --scenarios . --sample 6 "
    "--temperature 0.5 --reply-tokens 99 --concurrency 1 --max-requests 9 --budget 9 --max-tokens 999 --dry-run "
    "--fresh --repeats 1"
)
COMMANDS = {
    "serve": "--http --host 127.0.0.1 --port 0 --allow-host skills.example.test --model some-model",
    "connect": "cursor --project --dry-run --url URL --token-env TEAM_TOKEN --model m",
    "disconnect": "cursor --project --dry-run",
    "list": "--all --category skillkeep",
    "search": "two words --limit 1 --category skillkeep",
    "show": "dreaming SKILL.md",
    "doctor": "--fix",
    "log": "memory --limit 1",
    "diff": "1",
    "undo": "1",
    "pin": "a b --editable",
    "unpin": "a b",
    "adopt": "--category ops",
    "archive": "a b",
    "restore": "a b",
    "purge": "a b",
    "memory show": "--target fact",
    "memory add": "two words --target user",
    "memory remove": "two words --target memory",
    "curate status": "",
    "curate run": "--dry-run --as-of 2030-01-01",
    "curate review": "dreaming --dry-run",
    "curate overlaps": "",
    "curate pause": "",
    "curate resume": "",
    "dream create": f"--source a.md --source b.md --provider markers --max-requests 1 --dry-run {ROOTS}",
    "dream status": ROOTS,
    "dream diff": f"2026 {ROOTS}",
    "dream validate": f"2026 {ROOTS}",
    "dream review": f"2026 {ROOTS}",
    "dream approve": f"2026 p1 p2 {ROOTS}",
    "dream reject": f"2026 p1 p2 --reason No {ROOTS}",
    "dream apply": f"2026 --approve p1 --approve p2 --dry-run {ROOTS}",
    "dream revert": f"2026 --dry-run {ROOTS}",
    "dream discard": f"2026 {ROOTS}",
    "dream expire": f"--days 7 --dry-run {ROOTS}",
    "guidance show": "--model a --model b --run 1",
    "guidance export": "--model m",
    "guidance remove": "--model m",
    "guidance patterns": "--scenarios . --scenarios .",
    "guidance bench": f"{MEASURING} --no-guidance",
    "guidance tune": f"{MEASURING} --candidate A --candidate B --drafts 1 --writer w --writer-base-url URL "
    "--writer-key-env WRITER_KEY --family m",
    "import": "folder --adopt --move --category ops --dry-run",
    "export": "out a b --category ops --exact",
    "install": "./team --skill a --skill b --ref main --category ops --dry-run",
    "update": "a b --ref main --dry-run",
    "uninstall": "a b",
    "token create": "laptop --scope read",
    "token list": "--all",
    "token revoke": "a b",
    "token reset": "",
    "backup": "home.tar.gz --restore",
}
"""Each command with all its arguments. URL stands for the address of the test's own model."""

FLAGS_THAT_STAND_ALONE = {"adopt": "--all"}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_help_names_every_flag(cli, command):
    released = flags_in(f"{COMMANDS[command]} {FLAGS_THAT_STAND_ALONE.get(command, '')} {GLOBAL} --help")
    assert released <= flags_in(cli(*command.split(), "--help").out)


@pytest.mark.slow
def test_help_names_every_command_however_it_is_asked_for(cli):
    for command in COMMANDS:
        *group, word = command.split()
        assert re.search(rf"\b{word}\b", cli(*group, "--help").out)
    assert flags_in(f"{GLOBAL} --version") <= flags_in(cli("--help").out)
    for words in ([], ["list"], ["dream"], ["dream", "apply"]):
        assert cli("help", *words).out == cli(*words, "-h").out == cli(*words, "--help").out


def test_the_version_is_printed(cli):
    assert re.fullmatch(r"skillkeep \d+\.\d+\.\d+\S*\n", cli("--version").out)


@pytest.mark.slow
@pytest.mark.parametrize("command", [command for command in COMMANDS if command != "serve"])
def test_every_flag_is_accepted_with_a_space_and_with_an_equals_sign(cli, model, command):
    line = f"{command} {COMMANDS[command]} {GLOBAL}".replace("URL", model.url)
    if command == "connect":
        line = line.replace("--skills . ", "")
    for spelling in (line, re.sub(r"(--[a-z-]+) (?!--)", r"\1=", line)):
        ran = cli(*spelling.split(), code=None)
        assert ran.code in (0, 1), ran.err
    cli(*line.split(), "--no-such-flag", code=2)


@pytest.mark.slow
async def test_serve_accepts_every_flag(cli, full_home):
    token = cli("token", "create", "laptop", "--scope", "read", "--json").json["token"]
    with http_server(full_home, *COMMANDS["serve"].split(), "--skills=.", "--yes", "--json") as server:
        async with over_http(server.url, token) as agent:
            assert "Look before you delete." in agent.client.instructions
        assert f'"url": "{server.url}"' in server.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("usual", "others"),
    [
        ("memory show --json", ["--json memory show", "memory --json show", "--yes memory --json show --json"]),
        ("memory show --target user", ["memory show --target=user", "memory --target user show"]),
        ("memory show --target user", ["memory --target=user show", "memory show --target fact --target user"]),
        ("memory show --home ../other", ["--home ../other memory show", "memory --home=../other show"]),
        ("list --skills a --skills b", ["--skills a list --skills b", "--skills=a --skills=b list"]),
        ("dream status --home ../other", ["dream status --live-root ../other", "dream --live-root ../other status"]),
        ("dream status", ["dream status --artifact-root ''", "dream --backup-root=x --archive-root y status"]),
        ("search Hugo Postgres --limit 2", ["search Hugo --limit 2 Postgres", "search --limit 2 -- Hugo Postgres"]),
        ("search 'Hugo -5'", ["search Hugo -5"]),
        ("show backup-db references/hosts.md --json", ["show backup-db --json references/hosts.md"]),
        (
            "dream create --dry-run --source a.md --source b.md",
            ["dream create --source a.md b.md --dry-run", "dream create --dry-run --source=a.md --source b.md"],
        ),
    ],
)
def test_other_spellings_mean_the_same(cli, full_home, make_skill, working_folder, usual, others):
    for name in ("a", "b"):
        (working_folder / f"{name}.md").write_text(f"DREAM: memory: Note {name}.\n", encoding="utf-8")
        make_skill(working_folder / name / f"from-{name}")
    cli("dream", "create", "--source", "a.md", "--artifact-root", "")
    (working_folder / "a.md").write_text("DREAM: memory: Another note.\n", encoding="utf-8")
    expected = cli(*shlex.split(usual)).out
    for other in others:
        assert cli(*shlex.split(other)).out == expected, other


def test_words_that_look_like_options_can_be_text(cli):
    cli("memory", "add", "--", "--json", "is", "-x")
    cli("memory", "add", "Offset", "-5", "or", "-0.5")
    cli("memory", "add", "- a bullet")
    shown = cli("memory", "show").out
    assert all(entry in shown for entry in ("--json is -x", "Offset -5 or -0.5", "a bullet"))


@pytest.mark.slow
def test_budget_is_another_name_for_max_requests(cli, model):
    for flag in ("--budget", "--max-requests"):
        model.requests.clear()
        cli("guidance", "bench", "--fresh", "--concurrency", 1, flag, 2, code=1)
        assert len(model.requests) == 2


WRONG = """
    lsit | dream | dream aply | memory | curate | guidance | token | help lsit | list extra | show a b c
    list --cat ops | list --js | dream status --live ../home | curate run --dry | list --category | list --home ''
    search | show | diff | pin | unpin | adopt | archive | restore | purge | import | export | install | uninstall
    backup | connect | disconnect | memory add | memory remove | token create laptop | token revoke | guidance remove
    dream create | dream create --source | dream approve 2026 | dream reject 2026 | dream revert | dream discard
    connect emacs | memory show --target other | token create a --scope root | dream create --source a --provider other
    search a --limit 0 | search a --limit -1 | log --limit many | curate run --as-of soon
    dream expire --days -1 | guidance bench --api other | guidance bench --sample 0 | guidance bench --temperature hot
    serve --port 1 | serve --http --port 70000 | connect cursor --token-env NAME
"""


@pytest.mark.slow
def test_wrong_usage_exits_with_2_and_says_so_on_stderr(cli, model):
    for line in ["", *re.split(r"[|\n]", WRONG.strip())]:
        ran = cli(*shlex.split(line), code=None)
        assert (ran.code, ran.out, bool(ran.err)) == (2, "", True), line
