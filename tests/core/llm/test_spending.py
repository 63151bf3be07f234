import subprocess
import sys

import pytest

from skillkeep.core.harvest.weekly import dream_unattended
from skillkeep.core.library.spending import ledger_of, spending
from skillkeep.core.llm.client import ModelClient
from skillkeep.core.llm.errors import BudgetError, EndpointError
from skillkeep.core.llm.messages import user
from support.curating import NOTHING, configure, save_twins
from support.dreams import claude, jsonl
from support.model import Fail, Hang, MockModel, Say

LOOPING = """
import sys, anyio
from datetime import datetime
from pathlib import Path
from skillkeep.core.library.library import open_library
from skillkeep.core.library.spending import ledger_of
from skillkeep.core.llm.client import ModelClient
from skillkeep.core.llm.errors import BudgetError
from skillkeep.core.llm.messages import user

async def main():
    async with open_library(Path(sys.argv[1]), clock=lambda: datetime.fromisoformat(sys.argv[2])) as library:
        async with ModelClient(library.config.model, None, ledger_of(library, attended=False)) as client:
            try:
                for _ in range(100):
                    await client.reply([user("Hello")], max_tokens=1000)
            except BudgetError as error:
                print(error)
anyio.run(main)
"""


@pytest.fixture(autouse=True)
def at_noon(clock):
    clock.go_to_noon()


def greedy(asked):
    return Say("More.", usage=(20, asked.body["max_tokens"]))


def set_model(home, model, more="", **settings):
    (home / "config.toml").write_text(more + model.config(**settings), encoding="utf-8")


async def ask(library, attended=False):
    async with ModelClient(library.config.model, None, ledger_of(library, attended), retries=0) as client:
        await client.reply([user("Hello")], max_tokens=1000)


@pytest.mark.slow
def test_the_processes_of_a_home_share_the_cap(home, cli, clock):
    with MockModel(greedy) as model:
        set_model(home, model, daily_tokens=20_000)
        cli("list")
        words = [sys.executable, "-c", LOOPING, str(home), clock().isoformat()]
        for process in [subprocess.Popen(words, stdout=subprocess.PIPE, text=True) for _ in range(3)]:
            assert "the day's cap of 20,000 tokens" in process.communicate()[0]
    spent = sum(20 + asked.body["max_tokens"] for asked in model.requests)
    assert 19_000 < spent <= 20_000
    assert cli("curate", "status", "--json").json["spent_today"]["unattended"] == spent
    assert cli("digest", "--json").json["spent"]["unattended"] == spent
    for shown in (cli("digest").out, cli("curate", "status").out):
        assert f"{spent:,} tokens unattended (the cap is 20,000 a day)" in shown


async def test_a_model_that_ignores_its_limit_is_not_asked_again_that_day(library, home, clock):
    with MockModel(Say("More.", usage=(20, 10**30)), "Hi.") as model:
        set_model(home, model)
        await ask(library)
        with pytest.raises(BudgetError, match="daily_tokens"):
            await ask(library)
        await ask(library, attended=True)
        assert (await spending(library)).attended == 110
        clock.advance(days=1)
        await ask(library)
    assert (await spending(library)).unattended == 110


@pytest.mark.parametrize(("step", "is_charged"), [(Fail(429), False), (Hang(), True)])
async def test_a_refusal_costs_nothing_and_a_timeout_all_that_was_allowed(library, home, step, is_charged):
    with MockModel(step) as model:
        set_model(home, model, timeout_seconds=0.2 if is_charged else 60)
        with pytest.raises(EndpointError):
            await ask(library)
    assert (await spending(library)).unattended // 1000 == is_charged


async def test_what_the_cap_left_unread_waits(library, home, dreams):
    chat = dreams.source(jsonl(claude("user", "Never use npm in this repo.")), ".jsonl")
    with MockModel({"proposals": []}) as model:
        set_model(home, model, f"[dream]\nsources = ['{chat}']\n", daily_tokens=500)
        with pytest.raises(BudgetError):
            await dream_unattended(library)
    assert not model.requests and len(dreams("harvest", "--json").json) == 1


async def test_an_agents_request_is_capped_and_a_persons_command_is_not(library, home, cli, connect):
    await save_twins(library)
    with MockModel(NOTHING) as model:
        configure(home, more=model.config(daily_tokens=0))
        async with connect() as agent:
            assert "the day's cap" in await agent.error("dream_stage", text="Use pnpm here.", provider="model")
            assert "the day's cap" in str(await agent.call("curate", action="review"))
        assert not model.requests
        cli("curate", "review")
        assert model.requests
