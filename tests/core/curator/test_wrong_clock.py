"""A clock that was wrong, either way, does no harm once it is right."""

from contextlib import contextmanager

import pytest

from skillkeep.core.curator.ageing.run import age, unattended_hold
from skillkeep.core.curator.schedule import what_is_due
from skillkeep.core.curator.state import note_review
from skillkeep.core.library.callers.access import PERSON
from skillkeep.core.library.notice import notice
from skillkeep.core.library.overview.index import core_skills
from skillkeep.core.store.tables.timeline import DAY, timeline_of
from support.curating import save, states

EITHER_WAY = pytest.mark.parametrize("days", [3650, 200, -200, -3650])


@contextmanager
def wrong_by(clock, days):
    clock.advance(days=days)
    yield
    clock.advance(days=-days)


async def use(library, name="busy"):
    await library.use(await library.resolve(name))


async def work_for(library, clock, days):
    for _ in range(days // 25):
        clock.advance(days=25)
        await use(library)


@pytest.fixture
async def library(library):
    await save(library, "busy")
    return library


@EITHER_WAY
async def test_a_skill_ages_from_when_it_was_really_made_and_used(library, clock, days):
    with wrong_by(clock, days):
        await save(library, "idle")
        await use(library, "idle")
        await use(library)
    await use(library)
    await age(library, unattended=True)
    assert await states(library) == {"busy": "active", "idle": "active"}
    await work_for(library, clock, 125)
    await age(library, unattended=True)
    assert await states(library) == {"busy": "active", "idle": "archived"}
    assert [skill.id for skill in await core_skills(library, library.audience(PERSON))] == ["busy"]


async def test_a_use_by_a_clock_that_is_behind_still_counts(library, clock):
    await save(library, "rare")
    await use(library, "rare")
    await work_for(library, clock, 125)
    with wrong_by(clock, -3650):
        await use(library, "rare")
        await age(library, unattended=True)
    await age(library, unattended=True)
    assert await states(library) == {"busy": "active", "rare": "active"}


@pytest.mark.parametrize("unattended", [True, False])
async def test_what_was_aged_while_the_clock_was_ahead_comes_back(library, clock, unattended):
    with wrong_by(clock, 3650):
        await age(library, unattended=unattended)
        assert await states(library) == {"busy": "stale" if unattended else "archived"}
    assert await notice(library) == []
    await age(library, unattended=True)
    assert await states(library) == {"busy": "active"}


async def test_a_use_in_the_future_puts_off_no_review_and_hides_no_absence(library, clock):
    with wrong_by(clock, 3650):
        await use(library)
        await note_review(library)
    clock.advance(days=1)
    assert "review" in await what_is_due(library)
    clock.advance(days=60)
    await use(library)
    assert "lay unused" in await unattended_hold(library, clock().timestamp())


@pytest.mark.slow
@EITHER_WAY
def test_dreams_keep_their_order_and_expire_by_their_true_age(dreams, clock, days):
    first = dreams.stage("memory: A.")
    with wrong_by(clock, days):
        second = dreams.stage("memory: B.")
    third = dreams.stage("memory: C.")
    assert [dream["id"] for dream in dreams("status", "--json").json] == [third, second, first]
    assert dreams("expire", "--json").json == []
    clock.advance(days=31)
    assert len(dreams("expire", "--json").json) == 3


def test_a_clock_that_is_behind_today_takes_no_real_past_for_a_leap():
    readings = [day * DAY for day in range(21_000, 21_200, 3)]
    assert timeline_of(readings, 21_100 * DAY).leaps == timeline_of(readings, 0).leaps == frozenset()
    assert timeline_of([*readings, 21_100 * DAY], 21_200 * DAY).wrong_days == {21_100: 21_200 * DAY}


def test_a_home_that_was_begun_with_a_reset_clock_is_not_decades_old():
    assert timeline_of([5.0, 21_000 * DAY], 21_005 * DAY).true_time(5.0) == 21_000 * DAY
