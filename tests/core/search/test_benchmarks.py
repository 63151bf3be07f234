import random
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

PROJECT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(PROJECT)


@pytest.mark.slow
def test_the_made_up_library_is_valid_and_its_tasks_find_their_skills(tmp_path, cli):
    from benchmarks.speed import libraries

    folder = libraries.library(tmp_path, 12)
    assert all(4_500 < path.stat().st_size < 5_500 for path in folder.rglob("SKILL.md"))
    assert len(list(folder.rglob("references/*.md"))) == 24
    assert [
        found for found in cli("doctor", "--skills", str(folder), "--json").json if "library-" in found["path"]
    ] == []
    skill = libraries.made(3)
    hits = cli("search", libraries.task(skill, random.Random(0)), "--skills", str(folder), "--json").json
    assert hits[0]["id"] == skill.id


def test_a_run_fills_in_the_page_and_marks_a_missed_target(tmp_path):
    from benchmarks.speed import chart, report

    servers = {"bare": 1.0, "Skillkeep": 1.3, "skillport": 1.2}
    results = report.Results({(10_000, server, "start"): [seconds] for server, seconds in servers.items()})
    page = Path(shutil.copy(PROJECT / "docs" / "benchmarks.md", tmp_path))
    report.fill(page, "speed", f"{report.server_table(results, 10_000)}\n{report.lost_rows(results)}")
    report.fill(page, "targets", report.target_table(results))
    text = page.read_text(encoding="utf-8")
    assert "| 1.30 s | 1.00 s | **1.20 s** |" in text
    assert "- Start to `tools/list`, at 10,000 skills: skillport 1.20 s, Skillkeep 1.30 s." in text
    assert "| Start / bare start | ≤ 1.1 | **1.30, missed** |" in text
    assert "1.30 s" in "".join(ElementTree.fromstring(chart.chart(results)).itertext())
