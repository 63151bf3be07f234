"""What a conversation is told first: the index, memory, guidance, and what waits."""

from ..library.callers.agent_paths import Workdir, find_workdir
from ..library.guidance import model_of_client
from ..library.notice import Waiting, notice
from ..library.overview.gather import Overview, full_overview, quick_overview
from ..library.overview.index import render_index
from .base import SessionPart


class Overviews(SessionPart):
    async def quick(self, model: str | None) -> Overview:
        """For a handshake: it scans nothing, and a broken home never fails it."""
        return await quick_overview(self._library, self.actor, model)

    async def full(self, model: str | None, workdir: Workdir | None = None) -> Overview:
        return await full_overview(self._library, self.actor, model, workdir)

    async def index(self, category: str | None = None) -> str:
        return await render_index(self._library, self._audience, category)

    async def notice(self) -> list[Waiting]:
        return await notice(self._library, self.actor)

    def workdir(self, given: str) -> Workdir:
        """The folder that an agent says it works in, if it may name it."""
        return find_workdir(self._library, self.actor, given, self.cwd)

    def model_of(self, client: str) -> str | None:
        """The model that the settings give for a client, whose guidance it then gets."""
        return model_of_client(self._library.config.guidance.clients, client)
