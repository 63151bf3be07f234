import runpy
from pathlib import Path

import pytest


@pytest.mark.slow
async def test_clients_writing_at_once_lose_nothing_and_a_backup_meanwhile_is_whole(tmp_path):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "tests/stress/team_load.py"))
    load, faults = await benchmark["run"](tmp_path, clients=8, seconds=0, skills=3)
    assert faults == []
    assert len(load.written) >= 32
