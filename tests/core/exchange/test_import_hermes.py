import json
from datetime import datetime, timedelta

import pytest

from skillkeep.core.clock import iso
from support.skills import live_files, make_skill, tree


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return folder


def text(path):
    return path.read_text(encoding="utf-8")


@pytest.fixture
def hermes(tmp_path, clock):
    def ago(days):
        return (clock() - timedelta(days=days)).isoformat()

    root = tmp_path / "hermes"
    for id in ("kiln/fire", "kiln/glaze", "kiln/deep/wedge", "hub/convert", "by-hand", "stock", ".archive/slip"):
        make_skill(root / "skills", id)
    make_skill(root / "skills", ".archive/fire-20260101000000", text=text(root / "skills/kiln/fire/SKILL.md") + "Old.")
    usage = {
        "fire": {"created_by": "agent", "use_count": 7, "view_count": 9, "last_used_at": ago(2), "pinned": True},
        "glaze": {"agent_created": True, "state": "stale", "use_count": 1, "last_used_at": ago(200)},
        "wedge": {"created_by": "agent", "use_count": 1, "last_used_at": ago(9)},
        "kiln/deep/wedge": {"created_by": None, "use_count": 2, "last_used_at": ago(4)},
        "slip": {"created_by": "agent", "state": "archived", "use_count": 3, "pinned": False},
        "stock": {"created_by": None, "use_count": None, "last_used_at": "never"},
        "orphan": {"use_count": 5},
        "odd": 3,
    }
    files = {
        "skills/.usage.json": usage,
        "skills/.bundled_manifest": "stock:0\n",
        "skills/.hub/lock.json": {"installed": {"convert": {"identifier": "a/b", "install_path": "hub/convert"}}},
        "memories/MEMORY.md": "The kiln is slow.\nAllow a day.\n§\nClay is in the shed.",
        "memories/USER.md": "Left-handed.",
    }
    return put(root, files)


def test_a_hermes_home_keeps_its_standing_archive_and_memories(cli, home, hermes, clock):
    before = tree(hermes)
    cli("import", hermes)
    rows = {row["id"]: row for row in cli("list", "--all", "--json").json if row["origin"] != "bundled"}
    assert {id: (row["origin"], row["state"], row["pinned"], row["uses"]) for id, row in rows.items()} == {
        "kiln/fire": ("agent", "active", True, 7),
        "kiln/glaze": ("agent", "stale", False, 1),
        "kiln/deep/wedge": ("agent", "active", False, 3),
        "hub/convert": ("installed", "active", False, 0),
        "by-hand": ("user", "active", False, 0),
        "stock": ("user", "active", False, 0),
        "slip": ("agent", "archived", False, 3),
        "fire": ("agent", "archived", False, 0),
    }
    latest = json.loads(text(hermes / "skills/.usage.json"))["kiln/deep/wedge"]["last_used_at"]
    assert rows["kiln/deep/wedge"]["last_used_at"] == iso(datetime.fromisoformat(latest))
    assert text(home / "memories/MEMORY.md") == text(hermes / "memories/MEMORY.md")
    assert text(home / "memories/USER.md") == "Left-handed."
    assert cli("import", hermes, "--json").json["change"] is None
    assert "Hermes' hub" in cli("update", "convert", code=1).out
    cli("undo")
    assert (live_files(home), tree(hermes)) == ({}, before)


async def test_an_imported_skill_is_not_archived_unattended_for_thirty_days(cli, hermes, connect):
    cli("import", hermes)
    assert cli("curate", "run", "--dry-run", "--json").json["archived"] == ["kiln/glaze"]
    async with connect() as agent:
        await agent.ok("curate", action="run")
    assert cli("show", "glaze", "--json").json["state"] == "stale"


def test_move_takes_the_live_skills_and_leaves_hermes_own_files(cli, hermes):
    cli("import", hermes, "--move")
    assert all(path.name.startswith(".") for path in (hermes / "skills").iterdir())
    assert (hermes / "memories/MEMORY.md").exists()


def test_damaged_usage_stops_the_import_rather_than_lose_pins(cli, home, hermes):
    put(hermes, {"skills/.usage.json": '{"fire": '})
    assert ".usage.json is not valid JSON" in cli("import", hermes, code=1).err
    assert live_files(home) == {}


def test_memory_is_added_to_and_what_cannot_come_is_named(cli, home, hermes):
    cli("memory", "add", "Clay is in the shed.")
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2lMx"
    put(hermes, {"memories/MEMORY.md": f"Clay is in the shed.\n§\n{'long ' * 500}\n§\nUse {token}\n§\nNew."})
    ran = cli("import", hermes)
    assert text(home / "memories/MEMORY.md") == "Clay is in the shed.\n§\nNew."
    assert "Raise memory_limit" in ran.out
    assert "credential" in ran.out
    assert token not in ran.out + ran.err


@pytest.mark.slow
def test_the_report_names_what_stays_in_hermes(cli, hermes):
    assert cli("import", hermes, "--dry-run").err == ""
    files = ("config.yaml", "state.db", "skills/kiln/deep/DESCRIPTION.md", "skills/stock/DESCRIPTION.md")
    put(hermes, dict.fromkeys([*files, "pending/memory/1.json"], "{}"))
    assert [warning.partition(". ")[0] for warning in cli("import", hermes, "--json").json["warnings"]] == [
        f"Not imported: {what}"
        for what in ("config.yaml", "state.db", "1 write in pending/", "kiln/deep/DESCRIPTION.md")
    ]


@pytest.fixture
def live(tmp_path):
    files = {
        "memory.md": "# Memory\n\n- Fire slowly.\n  Above all when damp.\n- Sweep up.\n\n## Glazes\n\nStir first.\n",
        "USER.md": "# User\n\n- Left-handed.\n",
        "facts.jsonl": '{"type": "kiln", "key": "cone", "value": 6}\n{"type": "kiln", "key": "fuel", "value": "gas"}\n',
        "skills/Trim_Pots.md": "# Trimming\n\nTrim when leather-hard.\n",
    }
    return put(tmp_path / "live", files)


def test_a_live_roots_flat_files_are_converted_with_nothing_lost(cli, home, live):
    cli("memory", "add", '{"type": "kiln", "key": "fuel", "value": "wood"}', "--target", "fact")
    report = cli("import", live, "--json").json
    assert (
        text(home / "memories/MEMORY.md")
        == "Fire slowly.\n  Above all when damp.\n§\nSweep up.\n§\nGlazes: Stir first."
    )
    assert text(home / "memories/USER.md") == "Left-handed."
    assert [json.loads(line)["value"] for line in text(home / "memories/facts.jsonl").splitlines()] == ["wood", 6]
    assert "fuel" in report["clashes"][0]["id"]
    assert cli("show", "trim-pots").out.endswith(text(live / "skills/Trim_Pots.md"))
    assert [found for found in cli("doctor", "--json").json if "trim-pots" in found["path"]] == []
    assert cli("import", live, "--json").json["change"] is None


def test_facts_saved_as_one_document_come_whole_and_a_line_that_is_no_fact_is_named(cli, tmp_path):
    facts = [{"key": "cone", "value": 6}, {"key": "fuel", "value": "gas"}, {"key": "lid", "value": "on"}]
    cli("import", put(tmp_path / "list", {"facts.jsonl": json.dumps(facts[:2], indent=2)}))
    cli("import", put(tmp_path / "one", {"memories/facts.jsonl": json.dumps(facts[2], indent=2)}))
    assert [json.loads(line) for line in cli("memory", "show", "--target", "fact").out.splitlines()] == facts
    assert "not a JSON object" in cli("import", put(tmp_path / "comma", {"facts.jsonl": '{"key": "a",}'})).err


def proposal(id, kind, path, proposed, **more):
    return {
        "id": id,
        "target_kind": kind,
        "target_path": path,
        "proposed_text": proposed,
        "provenance": ["log.md:2"],
        **more,
    }


@pytest.mark.slow
def test_an_artifacts_pending_proposals_are_staged_once_and_not_applied(cli, home, live, tmp_path):
    manifest = {
        "artifact_id": "20260101T000000Z-00000000",
        "sources": [{"path": "log.md", "content": "Monday\nThe lid cracked.\n"}],
        "proposals": [
            proposal("m", "memory", "memory.md", "- Dry lids longer.\n- Label jars.", approved=True),
            proposal("s", "skill", "skills/trim-pots.md", "## Note\n\nUse a sharp tool.\n"),
            proposal("n", "skill", "skills/wax.md", "Wax the foot."),
            proposal("r", "user", "user.md", "- Said no to.", rejected=True),
            proposal("a", "user", "user.md", "- Already in.", applied=True),
            proposal("x", "skill", "../outside.md", "Escapes."),
        ],
    }
    artifacts = put(tmp_path / "artifacts", {"run/manifest.json": manifest, "run/proposals.jsonl": ""})
    cli("import", live)
    before, source = live_files(home), tree(artifacts)
    assert cli("import", artifacts / "run", "--dry-run", "--json").json["proposals"] == 3
    assert cli("dream", "status", "--json").json == []
    assert [each["id"] for each in cli("import", artifacts, "--json").json["skipped"]] == ["x"]
    cli("import", artifacts / "run", code=None)
    (dream,) = cli("dream", "status", "--json").json
    assert [each["status"] for each in dream["proposals"]] == ["pending"] * 3
    assert "The lid cracked." in text(home / "dreams" / dream["id"] / "REPORT.md")
    assert (live_files(home), tree(artifacts)) == (before, source)
    cli("dream", "apply", dream["id"], "--approve", "all")
    assert text(home / "memories/MEMORY.md").endswith("Dry lids longer.\n§\nLabel jars.")
    assert "Use a sharp tool." in cli("show", "trim-pots").out
    assert cli("import", artifacts, "--json", code=None).json["proposals"] == 0


def test_a_live_root_without_memory_keeps_flat_skills_beside_folders(cli, tmp_path):
    root = put(tmp_path / "live", {"skills/trim.md": "Trim when leather-hard.", ".dreaming/state.json": {}})
    make_skill(root / "skills", "fire")
    assert cli("import", root, "--json").json["added"] == ["fire", "trim"]


def test_a_use_count_is_read_however_it_was_saved_and_any_other_value_is_named(cli, tmp_path):
    saved = {"text": "3", "float": 3.0, "none": None, "word": "many", "negative": -3, "half": 2.5}
    for id in saved:
        make_skill(tmp_path / "hermes/skills", id)
    put(tmp_path / "hermes", {"skills/.usage.json": {id: {"use_count": count} for id, count in saved.items()}})
    said = cli("import", tmp_path / "hermes").err
    assert {row["id"]: row["uses"] for row in cli("list", "--json").json if row["uses"]} == {"text": 3, "float": 3}
    assert [id for id in saved if f"{id}: the use_count" in said] == ["word", "negative", "half"]
