"""Fuzz targets for what other programs hand us: a client, a repository, a sync remote or a browser."""

import json
import logging
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote, urlencode

import httpx2
from fuzz_targets import JSON_WORDS, MARKERS, ODD_TEXT, SKILL, Home, Target, faults_of, reshaped, stop_at
from starlette.requests import Request

from skillkeep.core.api import hooks
from skillkeep.core.api.session import open_session
from skillkeep.core.clock import system_clock
from skillkeep.core.errors import SkillkeepError
from skillkeep.core.harvest import chunks, markers
from skillkeep.core.harvest.moments.find import find_moments
from skillkeep.core.harvest.reading.reader import SourceReader
from skillkeep.core.library.callers.access import PERSON
from skillkeep.core.skills.triggers import read_triggers
from skillkeep.core.text.cues import shipped_cues
from skillkeep.tools.replies.suggestion_text import suggestion_text
from skillkeep.web import app
from support import transcripts as written
from support.machines import Machine, Remote


def numbered(samples: list[bytes]) -> list[bytes]:
    """Seeds whose first byte says which sample the rest stands in for."""
    return [bytes([number]) + sample for number, sample in enumerate(samples)]


def hook_input(scratch: Path) -> Target:
    home, clients = Home(scratch), list(hooks.EVENTS)
    faults = faults_of(logging.getLogger("skillkeep.core.api.suggestions"))

    def run(data: bytes) -> None:
        client = clients[data[0] % len(clients) if data else 0]
        for variant in (data[1:], reshaped(data[1:])):
            try:
                event = hooks.read_event(client, variant)
            except ValueError:
                continue
            if event:
                home.count_run()
                home.wait(home.session.search.find("tidy"))
                session = home.session.in_folder(event.folder) if event.folder else home.session
                text = suggestion_text(
                    home.wait(session.suggestions.for_prompt(event.prompt, event.conversation or ""))
                )
                assert len(text) <= 900
                json.loads(hooks.reply(client, text).encode())
                stop_at(faults)

    said = "Tidy up the steps. From now on, never use npm in this repo."
    event = {"prompt": said, "session_id": "s", "cwd": str(home.project), "workspace_roots": ["/c:/a"]}
    event["extra"] = {"user_message": [{"type": "text", "text": said}]}
    words = ["<task-notification>", "<hook_context>", "</hook_context>", "always ", "以后", "Follow the skill "]
    return Target(run, numbered([json.dumps(event).encode()] * len(clients)), [*words, *JSON_WORDS])


def transcripts(scratch: Path) -> Target:
    """An input stands in for one client's file, or for one cell of its database."""
    places: list[tuple[Path, str, int]] = []
    samples: list[bytes] = []
    for write in written.CLIENTS:
        write(user := scratch / write.__name__, scratch / "blog")
        for path in sorted([*user.rglob("*.jsonl"), *user.rglob("s.json"), *user.glob("*.json")]):
            places.append((path, "", 0))
            samples.append(path.read_bytes())
        for path in user.rglob("*.db"):
            with closing(sqlite3.connect(path)) as db:
                for table, column in db.execute(
                    "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c"
                ):
                    for row, cell in db.execute(f"SELECT rowid, {column} FROM {table} WHERE length({column}) > 15"):
                        places.append((path, f"UPDATE {table} SET {column} = CAST(? AS TEXT) WHERE rowid = ?", row))
                        samples.append(cell.encode())

    def put(number: int, data: bytes) -> None:
        path, update, row = places[number]
        if not update:
            path.write_bytes(data)
            return
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute(update, (data, row))

    def run(data: bytes) -> None:
        number = data[0] % len(places) if data else 0
        for variant in (data[1:], reshaped(data[1:])):
            put(number, variant)
            passages = list(SourceReader(places[number][0]))
            list(markers.find_markers(passages))
            list(chunks.chunks(passages, 500))
            for moment in find_moments(passages, shipped_cues()):
                moment.quote.encode()
            for passage in passages:
                passage.text.encode()
        put(number, samples[number])

    return Target(run, numbered(samples), ['"messages":', '"content":', '"role":', MARKERS[:30], *JSON_WORDS])


def trigger_evals(scratch: Path) -> Target:
    files = {
        "a.json": '[{"query": "tidy up", "should_trigger": true}, {"query": "knit", "should_trigger": "no"}]',
        "b.json": '{"trigger": {"positive": [{"prompt": "a", "top_k": 3}], "negative": ["b"]}}',
        "c.jsonl": '{"question": "a", "expected_skill": "tidy", "acceptable_skills": ["b"]}\n',
        "d.yaml": "should_trigger_prompts: &a\n  - prompt: a\n    top_k: 2\nshould_not_trigger: *a\n",
    }

    def run(data: bytes) -> None:
        for variant in (data[1:], reshaped(data[1:])):
            with suppress(SkillkeepError):
                for case in read_triggers(variant, list(files)[data[0] % len(files) if data else 0], {"tidy"}):
                    assert case.query.encode() and case.top >= 1

    tags = ["!!int ", "!!float ", "!!bool ", "!!timestamp ", "!!binary ", "!!set ", "<<: ", "? ", "2026-01-01"]
    return Target(run, numbered([text.encode() for text in files.values()]), [*tags, "&a ", "*a", *JSON_WORDS])


def sync_remote(scratch: Path) -> Target:
    """An input stands in for one file of the remote. Whatever it holds, the sync keeps what this home wrote."""
    (live := scratch / "live").mkdir()
    remote, here, there = Remote(live), Machine(live / "here", system_clock), Machine(live / "there", system_clock)
    there.add("tidy", body="One.\n", files={"references/a.md": "A.\n"})
    there("project", "add", live)
    there("memory", "add", "A note.")
    there("memory", "add", '{"type": "a", "key": "b"}', "--target", "fact")
    there("sync", "init", remote)
    here("sync", "init", remote)
    for machine in (there, here):
        machine.replace("skills/tidy/SKILL.md", "One.", f"One, {machine.home.name}.")
        machine("pin", "tidy")
        machine.sync()
    here("memory", "add", "Only here.")
    clone = remote.clone()
    files = {path: (clone / path).read_bytes() for path in remote.paths()}
    files |= {
        ".skillkeep/uses/m.json": b'{"0123456789abcdef": [1, 1.5]}',
        ".skillkeep/purged/0123456789abcdef.json": b"{}",
    }
    shutil.copytree(live, before := scratch / "before")
    wait = Home(scratch).wait

    async def sync() -> None:
        async with open_session(here.home) as session:
            with suppress(SkillkeepError):
                await session.sync.run()
            assert "Only here." in here.read("memories/MEMORY.md")
            await session.search.find("tidy")

    def run(data: bytes) -> None:
        shutil.rmtree(live)
        shutil.copytree(before, live)
        path = clone / list(files)[data[0] % len(files) if data else 0]
        path.parent.mkdir(exist_ok=True)
        # One run takes a good part of a second, so JSON is seldom left as broken as it came.
        path.write_bytes((len(data) % 3 and reshaped(data[1:])) or data[1:] + b"\n")
        remote.push()
        wait(sync())

    return Target(run, numbered(list(files.values())), ['"pin":', '"state":', '"source":', "\n§\n", *JSON_WORDS])


def page_forms(scratch: Path) -> Target:
    """An input is a line with a method and an address, and then the form."""
    home, faults = Home(scratch), faults_of(app.logger)
    site = "http://127.0.0.1"

    async def send(method: str, address: str, form: bytes) -> None:
        page = app.Page(home.session.for_agent(PERSON, local=True))

        async def application(scope, receive, send):
            response = await page.answer(Request(scope, receive), guarded=False)
            await response(scope, receive, send)

        headers = {"Origin": site, "Authorization": f"Bearer {page.address('', False).partition('=')[2]}"}
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(application), headers=headers) as browser:
            await browser.request(method, f"{site}/{address}", content=form)

    def run(data: bytes) -> None:
        line, _, form = data.partition(b"\n")
        method, _, address = line.partition(b" /")
        home.count_run()
        with suppress(httpx2.InvalidURL):
            home.wait(send("POST" if method == b"POST" else "GET", quote(address, safe="/?&=%+"), form))
        stop_at(faults)

    forms = {
        "new": {"leaf": "b", "description": "B.", "category": "c", "project": "", "text": "Go."},
        "check/tidy": {"file": "SKILL.md", "base": "", "text": SKILL},
        "edit/tidy": {"file": "references/a.md", "base": "A.", "text": "B.", "reason": "r"},
        "skills/tidy": {"do": "move", "to": "ops/tidy", "client": "codex", "file": "references/a.md", "editable": "1"},
        "memory": {"do": "replace", "target": "memory", "entry": "A note.", "text": "B.", "to": "blog", "project": ""},
        "history/1/undo": {},
        "inbox": {"do": "approve", "seen": "2:p1:abc", "reason": "r", "page": "1"},
        "inbox/2/p1/edit": {"do": "save", "seen": "2:p1:abc", "text-0": "a"},
        "curator": {"do": "run"},
        "sign-in": {"token": "a", "to": "/skills"},
    }
    screens = ["skills?q=tidy&page=1&state=active", "skills/tidy?file=references/a.md&tab=history", "raw/tidy"]
    screens += [
        "history?author=fuzz&project=a&before=2",
        "history/1",
        "try?prompt=tidy&client=codex",
        "memory?project=a",
    ]
    screens += ["curator/compare?a=tidy&b=dreaming", "curator/reports?name=a", "guidance?run=1", "?key=a"]
    seeds = [f"POST /{address}\n{urlencode(form)}" for address, form in forms.items()]
    seeds += [f"GET /{address}\n" for address in screens]
    actions = ["add", "remove", "copy", "disable", "pin", "archive", "restore", "remove_file", "reject", "fact", "user"]
    words = [*(f"={action}&" for action in actions), "9" * 30, "%C2%B2", "-1", "%ff", *map(quote, ODD_TEXT)]
    return Target(run, [seed.encode() for seed in seeds], words)


TARGETS = {
    "hooks": hook_input,
    "transcripts": transcripts,
    "evals": trigger_evals,
    "remote": sync_remote,
    "forms": page_forms,
}
