"""The official Skills extension: skills/list, skills/get and resources/directory/read."""

import json
from operator import attrgetter
from typing import TYPE_CHECKING
from urllib.parse import quote

import mcp_types as types
from mcp.extensions.skills import types as skills

from ..core.api import Session
from .paging import paged
from .skill_files import describe_skills, mime_type

if TYPE_CHECKING:
    from ..core.api.published import FolderEntry, SkillManifest

_SKILLS_IN_A_PAGE = 200
_CHILDREN_IN_A_PAGE = 1000


async def list_skills(session: Session, cursor: str | None) -> skills.ListSkillsResult:
    found, after = paged(await session.skills.served(), attrgetter("id"), cursor, _SKILLS_IN_A_PAGE)
    manifests = await session.published.manifests(found)
    return skills.ListSkillsResult(skills=[_entry(manifest) for manifest in manifests], next_cursor=after)


async def get_skill(session: Session, uri: str) -> skills.GetSkillResult:
    return skills.GetSkillResult(skill=_entry(await session.published.manifest(uri)))


async def read_directory(session: Session, uri: str, cursor: str | None) -> skills.ReadResourceDirectoryResult:
    children = [_child(session, uri, entry) for entry in await session.published.folder(uri)]
    found, after = paged(sorted(children, key=attrgetter("uri")), attrgetter("uri"), cursor, _CHILDREN_IN_A_PAGE)
    return skills.ReadResourceDirectoryResult(resources=list(found), next_cursor=after)


def _entry(manifest: "SkillManifest") -> skills.Skill:
    state = manifest.skill.state
    return skills.Skill(
        uri=manifest.files[0].uri,
        frontmatter=json.loads(manifest.frontmatter),
        resources=[skills.SkillResource(uri=f.uri, digest=f"sha256:{f.digest}", size=f.size) for f in manifest.files],
        _meta=None if state == "active" else {"skillkeep/state": state},
    )


def _child(session: Session, folder: str, entry: "FolderEntry") -> types.Resource:
    uri = f"{folder}/{quote(entry.name)}"
    if entry.skill:
        return describe_skills(session, [entry.skill])[0].model_copy(update={"uri": uri})
    kind = "inode/directory" if entry.is_folder else mime_type(entry.name)
    return types.Resource(uri=uri, name=entry.name, mime_type=kind)
