"""Try a prompt: what an agent would be suggested and why, and what a client is told at the start."""

import math
from dataclasses import dataclass, replace
from functools import cache

from starlette.responses import Response

from ...core import limits
from ...core.api.sharing.clients import CLIENTS
from ...core.api.suggestions import Suggestion
from ...tools.instructions import first_page, instructions
from ...tools.registry import TOOLS, describe
from ...tools.replies.suggestion_text import suggestion_text
from ..visit import Route, Visit


@dataclass(frozen=True, slots=True)
class Told:
    """A text that a model is sent."""

    text: str

    @property
    def tokens(self) -> int:
        return math.ceil(len(self.text) / limits.CHARACTERS_IN_A_TOKEN)


async def try_prompt(visit: Visit) -> Response:
    session, client, prompt = visit.session, visit.choice("client", ("", *CLIENTS)), visit.asked("prompt")
    actor = replace(session.actor, kind="agent", client=client).in_project(visit.asked("project"))
    agent = session.for_agent(actor, local=visit.is_person)
    model = agent.overview.model_of(client)
    reasons = await agent.browsing.reasons(prompt) if prompt.strip() else None
    suggested = tuple(one.skill for one in reasons.candidates if one.suggested) if reasons else ()
    return await visit.show(
        "prompt.html",
        projects=session.browsing.projects(),
        reasons=reasons,
        suggestion=Told(suggestion_text(Suggestion(suggested))),
        instructions=Told(instructions(await agent.overview.quick(model))),
        tools=_tools(),
        index=Told(first_page(await agent.overview.full(model))),
    )


@cache
def _tools() -> Told:
    return Told(
        "\n\n".join(describe(tool).model_dump_json(by_alias=True, exclude_none=True) for tool in TOOLS.values())
    )


ROUTES = [Route("GET", "/try", try_prompt)]
