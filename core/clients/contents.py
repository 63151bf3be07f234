"""Which parts a connection has in each client."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from ..config import CONFIG_FILE
from ..errors import InvalidError
from ..version import VERSION
from .entries import Target, library_flags, program
from .files import read, text_of
from .hooks.handlers import hook_command, hook_parts
from .known import NAME, Connection
from .parts import Block, BlockInSettings, DreamSource, OwnFile, Part, Settings, marks, without_blocks
from .settings.settings_file import SettingsFile, items
from .skill_folders import transcripts_of

_HERE = Path(__file__).parent
_READ_WITHOUT_AGENTS_MD = ("CLAUDE.md", ".claude/CLAUDE.md", "CONTEXT.md", "HARNESS.md")
"""The rule files that some agents read only where there is no AGENTS.md."""


@dataclass(frozen=True, slots=True)
class Choices:
    """What the person asked `connect` for."""

    home: Path
    roots: Sequence[str]
    target: Target
    hooks: bool
    learn: bool


def wanted_parts(connection: Connection, choices: Choices) -> list[Part]:
    """The parts that `connect` writes. The entry is the first."""
    files, target = connection.settings_files, choices.target
    flags = library_flags(choices.home, choices.roots)
    hook = hook_command(connection, target, flags) if choices.hooks else []
    instruction = _instruction(connection, target)
    parts: list[Part] = [Settings(next(filter(Path.exists, files), files[0]), connection, target)]
    parts += _instruction_parts(connection, instruction)
    parts += hook_parts(connection, hook) if choices.hooks else []
    parts += _hermes_plugin(connection, flags, instruction, hook)
    return [*parts, dream_source(connection, choices.home / CONFIG_FILE)] if choices.learn else parts


def possible_parts(connection: Connection, others: Sequence[str]) -> list[Part]:
    """Every part that the connection may have, to take it out. `others` are the names of our other entries."""
    client, project = connection.client, connection.project
    parts: list[Part] = [Settings(path, connection, Target(), tuple(others)) for path in connection.settings_files]
    parts += [Block(path, connection.name) for path in client.instruction_files(project)]
    if project and client.name == "codex":
        parts.append(BlockInSettings(Block(connection.settings_files[0], connection.name)))
    return [*parts, *hook_parts(connection, []), *_hermes_plugin(connection, [], "", [])]


def dream_source(connection: Connection, config: Path) -> DreamSource:
    if (transcripts := transcripts_of(connection.client.name)) is None:
        raise InvalidError(f"{connection.client.title} keeps no transcripts on this machine.", "Leave out --learn.")
    return DreamSource(config, transcripts)


def _instruction(connection: Connection, target: Target) -> str:
    name = connection.name
    opening = f"Your skills and memory live in the `{name}` MCP server, which all of the user's agents share."
    where = "Prefer these to your own tools of the same names, which other agents cannot see."
    if name != NAME:
        opening = f"The `{name}` MCP server is a shared library of skills and memory. A suggested skill may be in it."
        where = "Save here only what teammates need. What is personal belongs in the user's own library."
    # Codex and Hermes put underscores for the hyphens in a tool's name.
    spelled = name if connection.client.name == "claude-code" else name.replace("-", "_")
    # A server on another machine cannot read a folder on this one.
    arguments = "with no arguments" if target.url else "with your working folder as `workdir`"
    text = Template((_HERE / "instruction_block.md").read_text(encoding="utf-8"))
    return text.substitute(opening=opening, prefix=f"mcp__{spelled}__", arguments=arguments, where=where)


def _instruction_parts(connection: Connection, instruction: str) -> list[Part]:
    """Puts the instruction in a file that the person has written, or else where it hides none of their rules."""
    client, project = connection.client, connection.project
    files = client.instruction_files(project)
    if written := next((path for path in files if without_blocks(text_of(path, read(path)))), None):
        return [Block(written, connection.name, instruction)]
    if not files or client.name == "hermes":
        return []
    if project and client.name == "codex":
        users = SettingsFile.load(client.settings_files(None)[0])
        names = [*_READ_WITHOUT_AGENTS_MD, *map(str, items(users.data.get("project_doc_fallback_filenames")))]
        if any((folder / name).is_file() for folder in _up_to_the_repository(project) for name in names):
            # A project's `developer_instructions` would replace the user's.
            block = Block(connection.settings_files[0], connection.name, instruction)
            return [] if BlockInSettings.KEY in users.data else [BlockInSettings(block)]
    return [Block(files[-1], connection.name, instruction)]


def _up_to_the_repository(project: Path) -> list[Path]:
    chain = [project, *project.parents]
    return chain[: next((depth for depth, folder in enumerate(chain) if (folder / ".git").exists()), 0) + 1]


def _hermes_plugin(connection: Connection, flags: Sequence[str], instruction: str, hook: Sequence[str]) -> list[Part]:
    if connection.client.name != "hermes":
        return []
    settings = {"version": 1, "program": program(), "flags": flags, "mark": marks(connection.name)[0]}
    settings |= {"instruction": instruction, "hook": hook}
    files = {
        "plugin.yaml": f"name: {connection.label}\nversion: '{VERSION}'\ndescription: Connects Hermes to Skillkeep.\n",
        "__init__.py": (_HERE / "hermes_plugin.py").read_text(encoding="utf-8"),
        "skillkeep.json": json.dumps(settings, indent=2) + "\n",
    }
    if connection.name == NAME:
        skill = _HERE.parent / "bundled" / NAME / "dreaming" / "SKILL.md"
        files["skills/dreaming/SKILL.md"] = skill.read_text(encoding="utf-8")
    folder = connection.client.folder / "plugins" / connection.label
    return [OwnFile(folder / name, content) for name, content in files.items()]
