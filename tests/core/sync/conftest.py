import pytest

from support.machines import Machine, Remote

LINES = "One.\n\nTwo.\n\nThree.\n"


@pytest.fixture
def remote(tmp_path):
    return Remote(tmp_path)


@pytest.fixture
def machine(tmp_path, clock):
    return lambda name: Machine(tmp_path / name, clock)


@pytest.fixture
def laptop(machine, remote):
    """A home with two skills and one entry of memory, all published."""
    first = machine("laptop")
    first.add("deploy", body=LINES, files={"references/notes.md": "Notes.\n"})
    first.add("ops/backup", body=LINES)
    first("memory", "add", "The server is called atlas.")
    first("sync", "init", remote)
    return first


@pytest.fixture
def desktop(machine, remote, laptop):
    second = machine("desktop")
    second("sync", "init", remote)
    return second
