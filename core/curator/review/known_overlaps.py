"""The overlaps as they were last found. Finding them reads every skill, which no request should wait for."""

import asyncio

from ...library.library import Library
from .overlap import Overlap, find_overlaps

_PATIENCE_SECONDS = 0.3


class KnownOverlaps:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._search: asyncio.Task[list[Overlap]] | None = None
        self._version: object = None
        self._pairs: list[Overlap] | None = None

    async def latest(self) -> tuple[list[Overlap], bool]:
        """The pairs whose skills are still live, and whether a newer search is under way."""
        await self._library.fresh()
        catalogue = self._library.catalogue
        if self._search is None and self._version != (version := (catalogue.epoch, catalogue.seq)):
            self._version, self._search = version, asyncio.create_task(find_overlaps(self._library))
            await asyncio.wait([self._search], timeout=_PATIENCE_SECONDS if self._pairs is None else 0)
        if (search := self._search) and search.done():
            self._search = None
            self._pairs = search.result()
        live = {key for key, skill in catalogue.served.items() if skill.state != "archived"}
        return [pair for pair in self._pairs or () if pair.a.key in live and pair.b.key in live], bool(self._search)

    async def close(self) -> None:
        if self._search:
            self._search.cancel()
