"""Reading Claude Code's memory folder: an index, MEMORY.md, and a file for each topic.

Claude Code gives every conversation the index, and a topic when it is wanted. So here a short topic becomes a memory
entry, and a long one becomes a skill with an entry that points to it.
"""

import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

from ..errors import SkillkeepError
from ..skills.document import Document, read_skill, stated
from ..skills.names import legal_name
from ..store.files import entries, is_main, is_within
from ..text.phrases import shorten
from .hermes.dreaming import flat_entries
from .packages import File, Incoming, IncomingEntry, LeftOut, Package, in_category, read_text

_INDEX = "MEMORY.md"
_LINK = re.compile(r"\[([^\]\n]*)\]\(<?([^()<>#:\n\0]+\.md)(?:#[^)\n]*)?>?\)", re.IGNORECASE)
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]+\.md\b", re.IGNORECASE)
_LONGEST_ENTRY = 300
_LONGEST_DESCRIPTION = 1000


def is_claude_memory(folder: Path) -> bool:
    """Whether a folder lies where Claude Code keeps memory, or is a copy of such a one."""
    if folder.match(".claude/projects/*/memory") and folder.is_dir():
        return True
    if not (folder / _INDEX).is_file() or any((folder / name).exists() for name in ("skills", ".git", ".dreaming")):
        return False
    index = read_text(folder / _INDEX)
    has_topics = _named_topics(folder, index) or any(_topic_at(folder, target) for _, target in _LINK.findall(index))
    return bool(has_topics) and not any(is_main(name) for _, _, names in os.walk(folder) for name in names)


def read_claude_memory(folder: Path, category: str | None) -> Incoming:
    """`category` is the one that the skills will be put in, which the entries that point to them must name."""
    incoming = Incoming()
    # For each topic, what the index says of it.
    leads: dict[Path, str] = {}
    for entry in flat_entries(read_text(folder / _INDEX), "memory"):
        targets = [target for _, target in _LINK.findall(entry)]
        topics = [topic for target in targets if (topic := _topic_at(folder, target))]
        words = _LINK.sub(r"\1", entry)
        if len(topics) == 1 and not leads.get(topics[0]):
            leads[topics[0]] = words
        else:
            incoming.memories.append(IncomingEntry("memory", words))
            leads |= {topic: "" for topic in topics if topic not in leads}
        leads |= {topic: "" for topic in _named_topics(folder, words) if topic not in leads}
        lost = [target for target in targets if not _topic_at(folder, target)]
        incoming.warnings += [f"{_INDEX} links to {target}, which is no topic in {folder}." for target in lost]
    for name in sorted(entry.name for entry in entries(str(folder))):
        if name.lower().endswith(".md") and not name.startswith(".") and (topic := _topic_at(folder, name)):
            leads.setdefault(topic, "")
    for topic, lead in leads.items():
        try:
            _add_topic(incoming, topic, lead, category)
        except SkillkeepError as error:
            incoming.skipped.append(LeftOut(topic.name, str(error)))
    return incoming


def _named_topics(folder: Path, text: str) -> list[Path]:
    """The topics that a text names with no link, as in "see debugging.md". USER.md and the like are no topics."""
    names = [name for name in _FILE_NAME.findall(text) if not Path(name).stem.isupper()]
    return [topic for name in names if (topic := _topic_at(folder, name))]


def _topic_at(folder: Path, target: str) -> Path | None:
    """The file that a link of the index means, unless that lies outside the folder."""
    top = os.path.realpath(folder)
    for spelling in (target, unquote(target).replace("\0", "")):
        real = os.path.realpath(os.path.join(top, spelling))
        if is_within(real, top) and os.path.isfile(real) and real != os.path.join(top, _INDEX):
            return Path(real)
    return None


def _add_topic(incoming: Incoming, file: Path, lead: str, category: str | None) -> None:
    """`lead` is what the index says of the topic, if anything."""
    if not (text := read_text(file)).strip():
        incoming.memories += [IncomingEntry("memory", lead)] if lead else []
        return
    topic = read_skill(text.encode(), file.stem)
    description, body = stated(topic.frontmatter, "description"), topic.body.strip()
    lead = (lead or description).rstrip(".")
    is_profile = _type_of(topic) == "user"
    if is_profile or len(body) <= _LONGEST_ENTRY:
        # A line that holds only § would part the entry in two.
        entry = re.sub(r"(?m)^\s*§\s*$", "", ": ".join(filter(None, [lead, body])))
        incoming.memories += [IncomingEntry("user" if is_profile else "memory", entry)] if entry.strip() else []
        return
    name = legal_name(file.stem)
    about = json.dumps(shorten(description or lead or topic.description, _LONGEST_DESCRIPTION), ensure_ascii=False)
    main = File(f"---\nname: {json.dumps(name)}\ndescription: {about}\n---\n\n{body}\n".encode())
    incoming.packages.append(Package(f"notes/{name}", name, {"SKILL.md": main}, file))
    pointer = f"{lead or topic.name}. See the skill {in_category(f'notes/{name}', category)}."
    incoming.memories.append(IncomingEntry("memory", pointer))


def _type_of(topic: Document) -> str:
    """The type stands at the top of the frontmatter, or under `metadata`."""
    metadata = topic.frontmatter.get("metadata")
    return stated(topic.frontmatter, "type") or (stated(metadata, "type") if isinstance(metadata, dict) else "")
