"""Skills by their skill:// addresses and as prompts."""

import io
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass

from anyio import to_thread

from ..errors import NotFoundError, SkillkeepError
from ..library.merges import absorber
from ..library.view import find_file
from ..publish.addresses import MAIN, Addresses, Place, addresses, last_known, locate, to_path
from ..publish.manifests import FolderEntry, Manifests, SkillManifest, folder_entries, served_bytes
from ..publish.prompts import offered_prompts
from ..search.use.conversations import Conversations
from ..store.records import Skill
from ..store.scan.slow_roots import is_hanging, peek_into
from ..store.tables.dreams import waiting
from .base import SessionPart
from .skills import Skills

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class PublishedFile:
    skill: Skill
    asked: Skill
    """The skill that the address names. It is another when it was merged into this one."""
    file: str
    data: bytes


class Published(SessionPart):
    @property
    def addresses(self) -> Addresses:
        return addresses(self._library)

    async def read(self, uri: str) -> PublishedFile:
        """The file at an address. Reading it counts as a use."""
        asked, file = await locate(self._library, self._audience, to_path(uri))
        skill = absorber(self._library.catalogue, asked)
        whole = await self._library.store.whole(skill)
        if file:
            self._audience.require_file(whole, find_file(whole, file, self._audience))
        data = served_bytes(self.addresses, Place(whole, file))
        await self._library.use(skill, self._audience)
        self._library.cache(Conversations).note_opened(self.actor, skill)
        return PublishedFile(skill, asked, file, data)

    async def packed(self, name: str) -> bytes:
        """A zip archive with every file of a skill that the caller could open."""
        # Few servers are ever asked for one, and the rest would start later.
        from ..exchange.packages import read_files, write_zip

        opened = await self._part(Skills).open(name, is_use=False)
        skill, archive = opened.whole or opened.skill, io.BytesIO()
        await to_thread.run_sync(lambda: write_zip(archive, {opened.skill.leaf_name: read_files(skill, opened.files)}))
        return archive.getvalue()

    def fingerprint(self, uri: str) -> object:
        """A value that changes when the file does, or None while there is none. Taking it is not a use."""
        if (place := last_known(self._library, self._audience, to_path(uri))) is None:
            return None
        skill = absorber(self._library.catalogue, place.skill)
        root = self._library.catalogue.roots[skill.root]
        status = peek_into(root, lambda: os.stat(os.path.join(skill.directory, find_file(skill, place.file))), None)
        return status and (status.st_size, status.st_mtime_ns, status.st_ino, skill.root)

    async def manifests(self, skills: Sequence[Skill]) -> list[SkillManifest]:
        """The manifests of these skills. A skill that cannot be read is left out."""
        published, manifests, found = self.addresses, self._library.cache(Manifests), list[SkillManifest]()
        audience = self._audience

        def read() -> None:
            for skill in (skill for skill in skills if not is_hanging(skill.base)):
                try:
                    found.append(manifests.of(published, audience, skill, published.uri(skill)))
                except (SkillkeepError, ValueError) as error:
                    logger.warning("%s is left out of skills/list: %s", skill.id, error)

        await to_thread.run_sync(read)
        return found

    async def manifest(self, uri: str) -> SkillManifest:
        path = to_path(uri)
        skill, _ = await locate(self._library, self._audience, path)
        published = self.addresses
        if (target := absorber(self._library.catalogue, skill)) is not skill:
            # Reading this URI gives the other skill's bytes, which no manifest of this one could match.
            raise NotFoundError(f"{skill.id} was merged into {target.id}.", f"Get {published.uri(target)}.")
        if path != f"{published.path(skill)}/{MAIN}":
            raise NotFoundError(f"No skill has the URI {uri}.", f"The nearest is {published.uri(skill)}.")
        return await to_thread.run_sync(self._library.cache(Manifests).of, published, self._audience, skill, uri)

    async def folder(self, uri: str) -> list[FolderEntry]:
        path = to_path(uri)
        for force in (False, True):
            await self._library.fresh(force)
            if (entries := folder_entries(self._library, self._audience, path)) is not None:
                return entries
        raise NotFoundError(f"{uri} is not a folder.", "Use skill://<id>, or a folder that listing it names.")

    async def prompts(self, reserved: str) -> dict[str, Skill]:
        return await offered_prompts(self._library, self._audience, reserved)

    async def dream_ids(self) -> list[str]:
        """The dreams that wait, each of which is a resource."""
        return [row.id for row in await waiting(self._library.store.db)]
