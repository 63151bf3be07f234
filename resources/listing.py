"""The plain resource methods: the list, the templates, reading and completion."""

from operator import attrgetter

import mcp_types as types

from ..core.api import Session
from ..core.errors import SkillkeepError
from . import home
from .paging import paged
from .skill_files import MARKDOWN, describe_skills, read_skill_file

_SKILLS_IN_A_PAGE = 500
_MOST_COMPLETIONS = 100

TEMPLATES = (
    ("skill://{id}/SKILL.md", "skill", "One skill.", MARKDOWN),
    ("skill://{id}/{file}", "skill-file", "One reference, script or asset of a skill.", None),
    ("skillkeep://index/{category}", "category", "The skills of one category.", MARKDOWN),
    ("skillkeep://guidance/{model}", "guidance", "Tool-use guidance for a model.", MARKDOWN),
    ("skillkeep://dreams/{id}", "dream", "A dream's proposals, with their diffs.", MARKDOWN),
)


async def list_resources(session: Session, cursor: str | None) -> types.ListResourcesResult:
    """Lists the home's resources and each SKILL.md. Other files are left to the templates and manifests."""
    skills, after = paged(await session.skills.served(), attrgetter("id"), cursor, _SKILLS_IN_A_PAGE)
    first = [] if cursor else await home.list_home(session)
    return types.ListResourcesResult(resources=first + describe_skills(session, skills), next_cursor=after)


async def list_templates() -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(
        resource_templates=[
            types.ResourceTemplate(uri_template=template, name=name, description=about, mime_type=kind)
            for template, name, about, kind in TEMPLATES
        ]
    )


async def read_resource(session: Session, uri: str) -> types.ReadResourceResult:
    if uri.startswith(home.SCHEME):
        return types.ReadResourceResult(contents=[await home.read_home(session, uri)])
    return types.ReadResourceResult(contents=await read_skill_file(session, uri))


async def fingerprint(session: Session, uri: str) -> object:
    """A value that changes when the resource does, or None while there is none. Taking it is not use."""
    try:
        if uri.startswith(home.SCHEME):
            return hash((await home.read_home(session, uri)).text)
        return session.published.fingerprint(uri)
    except (SkillkeepError, OSError):
        return None


async def complete(session: Session, params: types.CompleteRequestParams) -> types.CompleteResult:
    """Completes an argument: first the values that start with the typed text, then those that hold it."""
    typed = params.argument.value.casefold()
    fits = [value for value in await _candidates(session, params) if typed in value.casefold()]
    fits.sort(key=lambda value: (not value.casefold().startswith(typed), f"/{typed}" not in value.casefold()))
    return types.CompleteResult(
        completion=types.Completion(
            values=fits[:_MOST_COMPLETIONS], total=len(fits), has_more=len(fits) > _MOST_COMPLETIONS
        )
    )


async def _candidates(session: Session, params: types.CompleteRequestParams) -> list[str]:
    if isinstance(params.ref, types.PromptReference):
        wanted = (params.ref.name, params.argument.name) == ("skill", "name")
        return [skill.id for skill in await session.skills.served(hidden=True)] if wanted else []
    match params.argument.name:
        case "id" if params.ref.uri.startswith(home.SCHEME):
            return await session.published.dream_ids()
        case "id":
            return [skill.id for skill in await session.skills.served()]
        case "category":
            return await session.skills.categories()
        case "model":
            return session.memory.guided_models()
        case "file":
            given = (params.context and params.context.arguments) or {}
            return await session.skills.files(given.get("id", ""))
        case _:
            return []
