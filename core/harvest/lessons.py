"""Turns a model's answer into ideas. Each is checked by itself, so a bad one does not cost the others."""

import json
from typing import Any, Literal, cast

from pydantic import BaseModel, Field, SkipValidation

from ..changes.operations import MemoryOperation, Operation, SkillOperation
from ..dreams.records import Evidence, Idea
from ..errors import InvalidError, NotFoundError
from ..library.callers.audience import Audience
from ..library.library import Library
from ..library.projects.registry import Project
from ..skills.names import legal_name
from ..skills.yaml_values import render
from ..text.credentials import MASK
from ..text.quoting import one_line
from .chunks import FROM_A_TOOL, Chunk
from .markers import KINDS, fact_text, skill_name
from .moments.placing import holds, placed
from .transcripts.base import printable

MOST_PER_REPLY = 6

# Models say the same thing under other names, and nothing is gained by refusing that.
_SPELLINGS = {
    "quote": ("quote", "source_quote", "evidence", "snippet"),
    "reason": ("reason", "why", "summary"),
    "target": ("target", "target_kind", "kind", "type"),
    "skill": ("skill", "name", "target_path", "path"),
    "old_text": ("old_text", "old_string"),
    "text": ("text", "content", "proposed_text", "new_text", "new_string"),
    "description": ("description",),
}


class Lesson(BaseModel):
    quote: str
    reason: str
    target: Literal["memory", "user", "skill", "fact"]
    skill: str
    old_text: str
    text: str
    description: str


class LessonsAnswer(BaseModel, title="Answer"):
    proposals: list[SkipValidation[Lesson]] = Field(json_schema_extra={"maxItems": MOST_PER_REPLY})


async def to_idea(library: Library, audience: Audience, chunk: Chunk, item: object) -> Idea:
    """`audience` is that of the project which the chunk comes from."""
    lesson = _read(item)
    if not lesson.quote:
        raise InvalidError(f'it quotes nothing to support "{one_line(lesson.text, 80)}".')
    passage = chunk.locate(lesson.quote)
    if passage is None:
        raise InvalidError(f'its quote "{one_line(lesson.quote, 80)}" is not in the source, or is too short to tell.')
    if MASK in lesson.text:
        raise InvalidError("it repeats a credential that was masked.")
    warnings = [FROM_A_TOOL] if passage.role == "tool" else []
    evidence = Evidence(path=passage.path, line=passage.line, quote=lesson.quote)
    operation = placed(library, await _operation(library, audience, lesson), audience.project)
    return Idea([operation], lesson.reason, [evidence], warnings=warnings)


def _read(item: object) -> Lesson:
    if not isinstance(item, dict):
        raise InvalidError("it is not a JSON object.")
    given = cast(dict[str, Any], item)
    fields: dict[str, Any] = {}
    for field, names in _SPELLINGS.items():
        value: Any = next((given[name] for name in names if given.get(name)), "")
        if field == "quote" and isinstance(value, list):
            value = cast(list[Any], value)[0]
        if field == "quote" and isinstance(value, dict):
            value = cast(dict[str, Any], value).get("quote", "")
        fields[field] = printable(value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    target = fields["target"].lower()
    fields["target"] = {"facts": "fact", "skills": "skill", "profile": "user"}.get(target, target)
    if fields["target"] not in KINDS:
        raise InvalidError(f"its target {target[:40]!r} is not memory, user, fact or skill.")
    if not fields["text"]:
        raise InvalidError("it has no text.")
    return Lesson(**fields)


async def _operation(library: Library, audience: Audience, lesson: Lesson) -> Operation:
    project = audience.project
    if lesson.target != "skill":
        operation = MemoryOperation(
            action="replace" if lesson.old_text else "add",
            target=lesson.target,
            content=fact_text(lesson.text) if lesson.target == "fact" else lesson.text,
            old_text=lesson.old_text or None,
        )
        if project and lesson.target != "user" and not holds(library, project, operation):
            # What was said in one project must not rewrite what holds in all the others.
            return operation.model_copy(update={"action": "add", "old_text": None})
        return operation
    if not lesson.skill:
        raise InvalidError("it is for a skill, but names none.")
    name = skill_name(lesson.skill)
    try:
        name = (await library.resolve(name, audience=audience)).id
    except NotFoundError:
        own = name.removeprefix(f"{project.category}/") if project else name
        return _new_skill("/".join(map(legal_name, own.split("/"))), lesson, project)
    if lesson.old_text:
        return SkillOperation(action="patch", name=name, old_string=lesson.old_text, new_string=lesson.text)
    return SkillOperation(action="append", name=name, content=lesson.text)


def _new_skill(id: str, lesson: Lesson, project: Project | None) -> Operation:
    category, _, name = id.rpartition("/")
    if lesson.text.startswith("---"):
        content = lesson.text
    elif lesson.description:
        content = f"---\n{render('name', name)}{render('description', lesson.description)}---\n\n{lesson.text}"
    elif project:
        return SkillOperation(
            action="append", name=f"{project.category}/{id}", project=project.key, content=lesson.text
        )
    else:
        return SkillOperation(action="append", name=id, content=lesson.text)
    return SkillOperation(action="create", name=name, category=category or None, content=content + "\n")
