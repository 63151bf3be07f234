import os
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from support.agent import in_process
from support.cli import run_cli
from support.page import page_server, visitor
from support.skills import make_skill


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A home for all the tests of a file, and the environment in which to start a server on it."""
    home, user = tmp_path_factory.mktemp("page") / "home", tmp_path_factory.mktemp("user")
    home.mkdir()
    with patch.dict(os.environ, HOME=str(user), USERPROFILE=str(user)):
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("SKILLKEEP_", "XDG_"))}
    return SimpleNamespace(
        home=home,
        start=partial(page_server, home, env=environment, cwd=user),
        cli=partial(run_cli, home=home),
        connect=partial(in_process, home),
        make_skill=partial(make_skill, home / "skills"),
        read=lambda path: (home / path).read_text(encoding="utf-8"),
    )


@pytest.fixture(scope="module")
def server(shared):
    with shared.start() as started:
        yield started


@pytest.fixture
def owner(server):
    with visitor(server) as someone:
        yield someone
