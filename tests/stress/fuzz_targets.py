"""Fuzz targets for what people and agents write: what each is fed, and what must hold for any input."""

import asyncio
import json
import logging
import random
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcp.extensions.skills.catalog import SkillCatalog

from skillkeep.core.api import Session
from skillkeep.core.api.base import Libraries
from skillkeep.core.changes.operations import MemoryOperation, SkillOperation
from skillkeep.core.changes.writer import write, writing
from skillkeep.core.clock import system_clock
from skillkeep.core.dreams import apply, inbox, report
from skillkeep.core.dreams import folder as dream_folder
from skillkeep.core.dreams.records import Idea
from skillkeep.core.errors import SkillkeepError
from skillkeep.core.harvest import markers, on_request
from skillkeep.core.harvest.reading import reader, sources
from skillkeep.core.library.callers.access import PERSON, Actor
from skillkeep.core.skills import document, flaws, links, lint, repair
from skillkeep.core.text import credentials, hazards
from skillkeep.tools import registry
from skillkeep.tools.calls import base
from skillkeep.tools.calls.arguments import properties_of


class Target(NamedTuple):
    run: Callable[[bytes], None]
    seeds: Sequence[bytes]
    words: Sequence[str]


AGENT = Actor("agent", "fuzz")
SKILL = "---\nname: tidy\ndescription: Tidy up.\n---\n\n# Steps\n\n1. See [it](references/a.md).\n"
MARKERS = (
    'DREAM: memory: Keep it short.\n- dream: user: Likes tea.\nDREAM: fact: {"type": "a", "key": "b", "value": 1}\n'
    "DREAM: skill: path=skills/tidy.md | Sweep first.\n```\nDREAM: memory: no\n```\n"
    "DREAM: skill: path=skills/ops/new/SKILL.md | Do: this.\n"
)
ODD_TEXT = ["\r\n", "\r", "\t", "\0", "\ufeff", "\u2028", "\x85", "é", "İ", "整", "😀", "../", "/", "\\", "§", "```"]
ODD_VALUES: list[Any] = [None, True, 0, -1, 1.5, 2**70, "", " ", "\ud800", "x" * 300, [], {}, [[]], [None], *ODD_TEXT]
JSON_WORDS = ["null", "true", "[]", "{}", "1e999", "NaN", "\\ud800", "\\u0000", "\\n", '":', '",', *ODD_TEXT]


def frontmatter(scratch: Path) -> Target:
    def run(data: bytes) -> None:
        try:
            read = document.read_skill(data, "tidy")
        except SkillkeepError:
            return
        text = read.decoded.text
        assert read.name and read.description and "\n" not in read.description
        hazards.hazards(text), credentials.mask(text), links.links(text)
        assert lint.check_edit(data, data, "tidy") == []

        served = repair.conform(data, "tidy")
        (strict,) = SkillCatalog({"tidy/SKILL.md": served.data}).skills.values()
        assert strict.frontmatter == served.frontmatter

        fixed = document.read_skill(repair.fixed(data, "tidy"), "tidy")
        assert (fixed.name, fixed.description) == (read.name, read.description)
        assert (fixed.platforms, fixed.manual) == (read.platforms, read.manual)
        assert not [flaw for flaw in flaws.flaws_of(fixed) if flaw.is_fixable]

        with suppress(SkillkeepError):
            written = lint.mend_slips(text, "tidy").encode()
            lint.check_edit(written, None, "tidy")
            SkillCatalog({"tidy/SKILL.md": written})

    heads = [
        "description: >-\n  One\n  two: three\nlicense: MIT",
        'description: Use when: "late" #ops\nallowed-tools: [Read, Grep]',
        "description: 'It''s'\nmetadata:\n  hermes:\n    tags: [a, b]\n  n: 1.10\nplatforms:\n  - macos",
        'a: &a {x: [1, 2]}\nb: *a\nc:\n  <<: *a\ndescription: "C:\\temp\\n"\ndisable-model-invocation: true',
    ]
    seeds = [
        SKILL,
        "<!-- a -->\n" + SKILL,
        "# Title\n\nProse.\n",
        '+++\nname = "tidy"\ndescription = """Tidy\nup.""" # a\ntags = [1, true]\n[metadata]\na.b = 2026-01-01\n+++\n',
        "```yaml\nname: tidy\ndescription: 'Tidy\nup.'\n```\nGo.\n",
        *(f"---\nname: tidy\n{h}\n---\nGo.\n" for h in heads),
    ]
    words = [
        "---\n",
        "...\n",
        "name: ",
        "description: ",
        "metadata:\n  ",
        "compatibility: ",
        "- ",
        "? ",
        "!!str ",
        " #",
    ]
    words += ["+++\n", "***\n", " = ", '"""', "[[a]]\n", "inf", "nan", "\\u0000"]
    words += ["&a ", "*a", "<<: ", "|+\n", ">\n", "null", ".inf", "0x1F", "%YAML 1.2\n", "<<<<<<< ", "\n  ", *ODD_TEXT]
    return Target(run, [*(seed.encode() for seed in seeds), SKILL.encode("utf-16")], words)


class Home:
    """A library with a skill in it, begun again now and then so that it stays small."""

    def __init__(self, scratch: Path) -> None:
        self.wait = asyncio.new_event_loop().run_until_complete
        self.folder, self.project = scratch / "home", scratch / "project"
        self.project.mkdir()
        (self.project / "notes.md").write_bytes(MARKERS.encode())
        self._begin()

    def _begin(self) -> None:
        libraries = Libraries(self.folder, (), system_clock)
        self.session, self.library, self._runs = Session(libraries, AGENT), libraries.get(), 0
        first = [
            SkillOperation(action="create", name="tidy", content=SKILL),
            SkillOperation(action="write_file", name="tidy", file_path="references/a.md", file_content="A."),
            MemoryOperation(action="add", content="A note."),
        ]
        self.wait(write(self.library, AGENT, first))

    def count_run(self) -> None:
        self._runs += 1
        if self._runs > 100:
            self.wait(self.library.close())
            shutil.rmtree(self.folder)
            self._begin()


def marker_lines(scratch: Path) -> Target:
    home, path = Home(scratch), scratch / "notes.md"

    async def rehearse(ideas: list[Idea]) -> None:
        async with writing(home.library, AGENT) as change:
            for operation in (operation for idea in ideas for operation in idea.operations):
                with suppress(SkillkeepError):
                    await change.perform(operation)

    def run(data: bytes) -> None:
        path.write_bytes(data)
        if ideas := [found for found in markers.find_markers(reader.SourceReader(path)) if isinstance(found, Idea)]:
            home.wait(rehearse(ideas[:5]))

    seeds = [MARKERS.encode(), MARKERS.encode("utf-16"), *(line.encode() for line in MARKERS.splitlines())]
    return Target(run, seeds, ["DREAM: ", "fact: ", "skill: ", "path=", " | ", "SKILL.md", "---", *JSON_WORDS])


def dream_folders(scratch: Path) -> Target:
    home = Home(scratch)
    found = sources.find_sources(home.folder, [home.project])
    home.wait(on_request.create_dream(home.library, PERSON, found))
    (folder,) = dream_folder.dreams_in(home.folder / "dreams")
    files = {
        name: (folder / name).read_bytes()
        for name in (dream_folder.MANIFEST, dream_folder.PROPOSALS, dream_folder.SOURCES)
    }
    # The id and the home differ from run to run, so saved inputs hold stand-ins.
    real = {b"@ID@": folder.name.encode(), b"@HOME@": str(home.folder).encode()}

    async def use() -> None:
        dream = await inbox.load(home.library, folder)
        report.render_report(dream.manifest, dream.proposals, dream_folder.read_sources(folder))
        await apply.apply_dream(home.library, dream, PERSON, approve=["all"], dry_run=True)

    def run(data: bytes) -> None:
        name = list(files)[data[0] % len(files) if data else 0]
        for stand_in, value in real.items():
            data = data.replace(stand_in, value)
        for variant in (data[1:], reshaped(data[1:])):
            (folder / name).write_bytes(variant)
            with suppress(SkillkeepError):
                home.wait(use())
        (folder / name).write_bytes(files[name])

    seeds = [bytes([number]) + data for number, data in enumerate(files.values())]
    seeds += [b"\1" + line for line in files[dream_folder.PROPOSALS].splitlines()]
    for stand_in, value in real.items():
        seeds = [seed.replace(value, stand_in) for seed in seeds]
    return Target(run, seeds, ['"undo"', '"guidance"', '"delete"', '"patch"', '"applied"', *JSON_WORDS])


def tool_arguments(scratch: Path) -> Target:
    home = Home(scratch)
    patch = {"action": "patch", "name": "tidy", "old_string": "Steps", "new_string": "Steps"}
    calls: list[tuple[str, dict[str, Any]]] = [
        ("skill_search", {"query": "tidy up", "limit": 3, "category": "skillkeep"}),
        ("skill_view", {"workdir": ".", "model": "m", "offset": 0}),
        ("skill_view", {"category": "skillkeep"}),
        ("skill_view", {"name": "tidy", "file_path": "references/a.md", "offset": 1}),
        ("skill_manage", {"action": "create", "name": "b", "category": "c", "content": SKILL.replace("tidy", "b")}),
        ("skill_manage", {"action": "edit", "name": "tidy", "content": SKILL, "reason": "r"}),
        ("skill_manage", {"action": "write_file", "name": "tidy", "file_path": "scripts/a", "file_content": "x"}),
        ("skill_manage", {"operations": [patch, {"action": "remove_file", "name": "tidy", "file_path": "scripts/a"}]}),
        ("skill_manage", {"action": "delete", "name": "b", "absorbed_into": "tidy"}),
        ("skill_manage", {"action": "undo", "name": "tidy", "change": 2}),
        ("skill_manage", {"action": "history", "name": "tidy"}),
        ("skill_manage", {"action": "feedback", "name": "tidy", "outcome": "failed", "note": "n"}),
        ("memory", {"action": "add", "target": "fact", "content": {"type": "a", "key": "b"}}),
        ("memory", {"operations": [{"action": "replace", "old_text": "note", "content": "A note!"}]}),
        ("memory", {"action": "read", "target": "user", "offset": 0}),
        ("curate", {"action": "restore", "name": "b", "dry_run": False}),
        ("curate", {"action": "pin", "name": "tidy"}),
        ("dream_stage", {"text": MARKERS[:30], "sources": ["notes.md"], "provider": "markers"}),
        ("dream_stage", {"proposals": [{**patch, "new_string": "S", "reason": "r", "evidence": "e"}]}),
        ("dream_stage", {"action": "diff", "id": "2"}),
        ("dream_apply", {"id": "2", "approve": ["p1"], "dry_run": "no"}),
    ]
    faults = faults_of(registry.logger)

    async def nobody(*_: object) -> None:
        return None

    def run(data: bytes) -> None:
        name, _, given = data.partition(b" ")
        for variant in (given, reshaped(given)) if name.decode("latin-1") in registry.TOOLS else ():
            try:
                arguments = json.loads(variant.decode("utf-8", "replace"), strict=False)
            except (ValueError, RecursionError):
                continue
            home.count_run()
            session = home.session.for_agent(AGENT, True, home.project)
            call = base.Call(session, None, 30_000, session.in_folder, lambda _: True, nobody, nobody)
            home.wait(registry.call_tool(call, name.decode(), arguments)).model_dump_json()
            stop_at(faults)

    schemas = [item for tool in registry.TOOLS.values() for item in properties_of(tool.arguments).items()]
    words = {word for name, schema in schemas for word in (f'"{name}": ', *schema.get("enum", ()))}
    return Target(run, [f"{name} {json.dumps(given)}".encode() for name, given in calls], [*words, *JSON_WORDS])


def faults_of(logger: logging.Logger) -> list[logging.LogRecord]:
    """The product answers for a fault and logs it, so that it can go on. Here it must stop the run."""
    faults: list[logging.LogRecord] = []
    logger.setLevel(logging.DEBUG)
    logger.addFilter(lambda record: faults.append(record) if record.exc_info else None)
    return faults


def stop_at(faults: list[logging.LogRecord]) -> None:
    if faults and faults[0].exc_info:
        raise AssertionError(faults[0].msg) from faults[0].exc_info[1]


def reshaped(data: bytes) -> bytes:
    """JSON with one value swapped for an odd one, which changing bytes seldom achieves. The input picks which."""
    pick = random.Random(data)
    for pieces in ([data], data.splitlines()):
        with suppress(ValueError, RecursionError, IndexError):
            records = [json.loads(piece) for piece in pieces]
            holder, key = pick.choice(list(_places(records)))
            odd = pick.choice(ODD_VALUES)
            spliced = isinstance(odd, str) and isinstance(holder[key], str) and pick.random() < 0.5
            holder[key] = pick.choice([holder[key] + odd, odd + holder[key]]) if spliced else odd
            return "\n".join(map(json.dumps, records)).encode()
    return b""


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


TARGETS = {
    "frontmatter": frontmatter,
    "markers": marker_lines,
    "dreams": dream_folders,
    "tools": tool_arguments,
}
