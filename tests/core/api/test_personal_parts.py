import pytest

from skillkeep.core.api import Actor, open_session
from skillkeep.core.errors import RefusedError


@pytest.mark.parametrize("part", ["exchange", "clients", "setup", "guidance", "doctor"])
async def test_not_even_the_owners_agent_has_the_parts_that_are_for_the_person(home, part):
    async with open_session(home) as session:
        assert getattr(session, part).home == home
        with pytest.raises(RefusedError, match="Only the library's owner"):
            getattr(session.for_agent(Actor("agent", "test"), local=True), part)
