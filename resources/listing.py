"""The plain resource methods: the list, the templates, reading and completion."""

import os
from operator import attrgetter

import mcp_types as types

from ..core.errors import SkillkeepError
from ..core.library.access import Actor
from ..core.library.guidance import approved
from ..core.library.library import Library
from ..core.library.resolve import absorber
from ..core.library.view import find_file
from ..core.store.files import served_files
from ..core.store.tables.dreams import waiting
from . import home
from .addresses import MAIN, addresses, last_known, to_path
from .paging import paged
from .skill_files import MARKDOWN, describe_skill, read_skill_file

_SKILLS_IN_A_PAGE = 500
_MOST_COMPLETIONS = 100

TEMPLATES = (
    ("skill://{id}/SKILL.md", "skill", "One skill.", MARKDOWN),
    ("skill://{id}/{file}", "skill-file", "One reference, script or asset of a skill.", None),
    ("skillkeep://index/{category}", "category", "The skills of one category.", MARKDOWN),
    ("skillkeep://guidance/{model}", "guidance", "Tool-use guidance for a model.", MARKDOWN),
    ("skillkeep://dreams/{id}", "dream", "A dream's proposals, with their diffs.", MARKDOWN),
)


async def list_resources(library: Library, actor: Actor, cursor: str | None) -> types.ListResourcesResult:
    """Support files are left to the templates and to each skill's manifest."""
    skills, after = paged(await library.skills(), attrgetter("id"), cursor, _SKILLS_IN_A_PAGE)
    first = [] if cursor else await home.list_home(library, actor)
    book = addresses(library)
    return types.ListResourcesResult(resources=first + [describe_skill(book, s) for s in skills], next_cursor=after)


async def list_templates() -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(
        resource_templates=[
            types.ResourceTemplate(uri_template=template, name=name, description=about, mime_type=kind)
            for template, name, about, kind in TEMPLATES
        ]
    )


async def read_resource(library: Library, actor: Actor, uri: str) -> types.ReadResourceResult:
    if uri.startswith(home.SCHEME):
        return types.ReadResourceResult(contents=[await home.read_home(library, actor, uri)])
    return types.ReadResourceResult(contents=await read_skill_file(library, uri))


async def fingerprint(library: Library, actor: Actor, uri: str) -> object:
    """A value that changes when the resource does, or None while there is none. Taking it is not use."""
    try:
        if uri.startswith(home.SCHEME):
            return hash((await home.read_home(library, actor, uri)).text)
        if place := last_known(library, to_path(uri)):
            skill = absorber(library.catalogue, place.skill)
            status = os.stat(os.path.join(skill.directory, find_file(skill, place.file)))
            return status.st_size, status.st_mtime_ns, status.st_ino, skill.root
    except (SkillkeepError, OSError):
        pass
    return None


async def complete(library: Library, params: types.CompleteRequestParams) -> types.CompleteResult:
    """What starts with the typed text comes first, then what holds it."""
    typed = params.argument.value.casefold()
    fits = [value for value in await _candidates(library, params) if typed in value.casefold()]
    fits.sort(key=lambda value: (not value.casefold().startswith(typed), f"/{typed}" not in value.casefold()))
    return types.CompleteResult(
        completion=types.Completion(
            values=fits[:_MOST_COMPLETIONS], total=len(fits), has_more=len(fits) > _MOST_COMPLETIONS
        )
    )


async def _candidates(library: Library, params: types.CompleteRequestParams) -> list[str]:
    if isinstance(params.ref, types.PromptReference):
        wanted = (params.ref.name, params.argument.name) == ("skill", "name")
        return [skill.id for skill in await library.skills(hidden=True)] if wanted else []
    match params.argument.name:
        case "id" if params.ref.uri.startswith(home.SCHEME):
            return [row.id for row in await waiting(library.store.db)]
        case "id":
            return [skill.id for skill in await library.skills()]
        case "category":
            ids = [skill.id.split("/") for skill in await library.skills()]
            return sorted({"/".join(parts[:depth]) for parts in ids for depth in range(1, len(parts))})
        case "model":
            return list(approved(library.home))
        case "file":
            try:
                skill = await library.resolve(((params.context and params.context.arguments) or {}).get("id", ""))
            except SkillkeepError:
                return []
            return [MAIN, *served_files(skill)[1:]]
        case _:
            return []
