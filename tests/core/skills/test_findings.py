"""Faults in other parsers that fuzzing and oddly saved files brought out."""

import pytest

from support.cli import run_process


def test_a_marker_in_a_coloured_terminal_log_counts(cli, tmp_path):
    (tmp_path / "session.log").write_bytes(b"\x1b[1;32mDREAM: memory: Keep it short.\x1b[0m\n")
    dream = cli("dream", "create", "--source", tmp_path / "session.log", "--json").json
    cli("dream", "apply", dream["id"], "--approve", "all")
    assert cli("memory", "show").out == "Keep it short.\n"


@pytest.mark.slow
def test_an_ascii_locale_garbles_nothing(home, monkeypatch):
    for name, value in (("LC_ALL", "C"), ("PYTHONUTF8", "0"), ("PYTHONCOERCECLOCALE", "0")):
        monkeypatch.setenv(name, value)
    assert "Zürich" in run_process("memory", "add", "Lives in Zürich.", home=home).out
    assert (home / "memories" / "MEMORY.md").read_bytes() == "Lives in Zürich.".encode()
