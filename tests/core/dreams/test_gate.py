import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skillkeep.core import limits
from support.dreams import all_text, id_in, quotes
from support.skills import live_files, skill_text, tree

BODY = "# Deploy\n\n1. Build.\n2. Test.\n3. Upload.\n4. Check.\n5. Announce.\n"
MAIN = "skills/deploy/SKILL.md"
TOKEN = "ghp_" + "Zq8kT3mVx7LpR2nWc9YdF4hJs6BgA1eUo5Ki"


@pytest.fixture
def deploy(make_skill):
    return make_skill("deploy", body=BODY, files={"references/notes.md": "Notes.\n"})


@pytest.fixture
def propose(connect):
    async def propose(*proposals):
        async with connect() as agent:
            return id_in(await agent.ok("dream_stage", proposals=[{"reason": "Why.", **one} for one in proposals]))

    return propose


def patch(old, new, **more):
    return {"action": "patch", "name": "deploy", "old_string": old, "new_string": new, **more}


REWRITE = {"action": "edit", "name": "deploy", "content": skill_text("deploy", body=BODY.replace("Test.", "Test all."))}


def test_nothing_but_apply_changes_a_live_file(dreams, deploy, home):
    before = live_files(home)
    markers = "DREAM: memory: A.\nDREAM: skill: path=skills/deploy.md | B.\nDREAM: skill: path=new | C.\n"
    assert len(dreams.create(markers, "--dry-run")["proposals"]) == 3
    assert tree(home / "dreams") == {}
    id = dreams.create(markers)["id"]
    for command in ("status", "review", f"diff {id}", f"validate {id}", f"approve {id} p1", f"reject {id} p2"):
        dreams(*command.split(), "--yes")
    dreams("discard", id)
    assert live_files(home) == before


def test_yes_approves_nothing(dreams):
    id = dreams.stage("memory: A.")
    dreams("apply", id, "--yes", code=1)
    assert "no terminal" in dreams("review", "--yes", input="ay").out
    assert dreams.status(id) == ["staged", "pending"]


@pytest.mark.parametrize("proposal", [patch("Test.", "Test all."), REWRITE])
async def test_an_edit_is_rebased_over_a_change_to_other_lines(dreams, deploy, propose, proposal):
    id = await propose(proposal)
    dreams("approve", id, "p1")
    dreams.write(dreams.read(MAIN).replace("Announce.", "Tell the team."), MAIN)
    assert "re-based" in dreams("apply", id).err
    assert dreams.read(MAIN).endswith("2. Test all.\n3. Upload.\n4. Check.\n5. Tell the team.\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("proposal", "old", "new"),
    [
        (patch("Test.", "Test all."), "2. Test.", "2. Lint."),
        (patch("Test.", "Test all."), "2. Test.", "2. Never Test."),
        (patch("Test.", "Test all."), "4. Check.", "4. Test."),
        (patch("Test.", "Test all.", replace_all=True), "4. Check.", "4. Test."),
        (REWRITE, "2. Test.", "2. Lint."),
        ({"action": "delete", "name": "deploy"}, "4. Check.", "4. Check twice."),
    ],
)
async def test_an_edit_that_would_mean_something_else_is_a_conflict(dreams, deploy, propose, home, proposal, old, new):
    id = await propose({"action": "add", "content": "A note."}, proposal)
    dreams.write(dreams.read(MAIN).replace(old, new), MAIN)
    edited = live_files(home)
    assert "p2: " in dreams("validate", id, code=1).out
    dreams("apply", id, "--approve", "all", code=1)
    assert (dreams.status(id), live_files(home)) == (["staged", "pending", "conflict"], edited)
    dreams("apply", id, "--approve", "p1")


async def test_a_file_or_an_entry_that_changed_is_not_removed_or_replaced(dreams, deploy, propose):
    dreams.write("Port is 80. Host is alpha.")
    id = await propose(
        {"action": "replace", "old_text": "80", "content": "Port is 81. Host is alpha."},
        {"action": "remove_file", "name": "deploy", "file_path": "references/notes.md"},
        {"action": "write_file", "name": "deploy", "file_path": "references/new.md", "file_content": "Ours."},
    )
    dreams.write("Port is 80. Host is beta.")
    dreams.write("Notes, and more.\n", "skills/deploy/references/notes.md")
    dreams.write("Theirs.", "skills/deploy/references/new.md")
    assert dreams.status(id) == ["staged", "conflict", "conflict", "conflict"]


def test_a_marker_creates_a_skill_under_a_valid_name_and_finds_it_again(dreams):
    for text in ("One.", "Two."):
        dreams("apply", dreams.stage(f"skill: path=skills/ops/Release Notes.md | {text}"), "--approve", "all")
    assert dreams.read("skills/ops/release-notes/SKILL.md").endswith("One.\n\nTwo.\n")


def test_text_for_a_skill_that_has_gone_does_not_bring_it_back(dreams, deploy):
    id = dreams.stage("skill: path=deploy | More.")
    shutil.rmtree(deploy)
    assert dreams.status(id) == ["staged", "conflict"]


def test_what_came_true_meanwhile_is_applied_as_nothing(dreams):
    id = dreams.stage("memory: A.")
    dreams.cli("memory", "add", "A.")
    assert "already in place" in dreams("apply", id, "--approve", "all").out
    assert (dreams.status(id), dreams.read()) == (["applied", "applied"], "A.")


@pytest.mark.slow
@settings(max_examples=4, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations(range(5)), st.integers(1, 4))
def test_proposals_for_one_file_apply_in_any_order_and_revert_together(dreams, home, order, cut):
    shutil.rmtree(home)
    id = dreams.stage("memory: N0.", "memory: N1.", *(f"skill: path=new | N{number}." for number in (2, 3, 4)))
    for batch in (order[:cut], order[cut:]):
        dreams("apply", id, *(f"--approve=p{number + 1}" for number in batch))
    assert all(f"N{number}." in dreams.read() + dreams.read("skills/new/SKILL.md") for number in order)
    dreams("revert", id)
    assert live_files(home) == {}


def test_validate_checks_the_size_of_the_result(dreams, home):
    (home / "config.toml").write_text("[memory]\nmemory_limit = 30\n", encoding="utf-8")
    id = dreams.stage("memory: Twenty characters A.", "memory: Twenty characters B.")
    assert "past the limit of 30" in dreams("validate", id, code=1).out
    dreams("apply", id, "--approve", "all", code=1)
    dreams("apply", id, "--approve", "p2")
    assert dreams.read() == "Twenty characters B."


def test_a_skill_that_is_pinned_before_or_after_staging_is_refused(dreams, deploy, home):
    id = dreams.stage("skill: path=deploy | More.")
    dreams.cli("pin", "deploy")
    before = live_files(home)
    assert "pinned" in dreams("apply", id, "--approve", "all", code=1).err
    assert "pinned" in dreams.create("DREAM: skill: path=deploy | Other.\n", code=1)["skipped"][0]
    assert live_files(home) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"name": "deploy"', '"name": "../../outside"'),
        ('"file_path": null', '"file_path": "../../../outside/SKILL.md"'),
        ("deploy", "guarded"),
        ('"target_path": "skills/deploy/SKILL.md"', '"target_path": "../outside.md"'),
    ],
)
def test_a_dream_edited_to_point_outside_or_at_a_pinned_skill_is_refused(dreams, deploy, make_skill, home, old, new):
    make_skill("guarded", body=BODY)
    dreams.cli("pin", "guarded")
    id = dreams.stage("skill: path=deploy | More.")
    dreams.tamper(id, old, new)
    before = live_files(home)
    dreams("validate", id, code=1)
    dreams("approve", id, "p1", code=1)
    dreams("apply", id, "--approve", "all", code=1)
    # Under a new id the database knows nothing of it, and it is still refused.
    other = id[:-8] + "0" * 8
    dreams.tamper(id, id, other)
    (home / "dreams" / id).rename(home / "dreams" / other)
    dreams("apply", other, "--approve", "all", code=1)
    assert live_files(home) == before
    assert not list(home.parent.glob("outside*"))


def test_a_dream_edited_to_name_another_live_root_is_refused(dreams, home, tmp_path):
    other = tmp_path / "other"
    dreams.cli("list", home=other)
    created = dreams.create("DREAM: memory: A.\n", "--artifact-root", tmp_path / "artifacts")
    manifest = tmp_path / "artifacts" / created["id"] / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"live_root": str(other)}), encoding="utf-8")
    for given_home in (home, None):
        assert "live root" in dreams("apply", created["path"], "--approve", "all", home=given_home, code=1).err
    assert live_files(home) == live_files(other) == {}


def test_a_dream_is_not_applied_to_a_live_root_that_it_was_not_staged_for(dreams, tmp_path):
    path = dreams.create("DREAM: memory: A.\n")["path"]
    assert "was staged for" in dreams("apply", path, "--approve", "all", home=tmp_path / "other", code=1).err


async def test_editing_the_folder_forges_neither_an_approval_nor_an_author(dreams, connect):
    id = dreams.stage("memory: A.")
    dreams.tamper(id, '"pending"', '"approved"')
    dreams.tamper(id, '"via": "person"', '"via": "agent"')
    dreams("apply", id, code=1)
    async with connect() as agent:
        await agent.error("dream_apply", id=id)
        assert "Only a person" in await agent.error("dream_apply", id=id, approve="all")
    assert dreams.read() == ""


def test_the_diff_of_an_edited_proposal_is_what_it_would_do(dreams):
    id = dreams.stage("memory: Harmless.")
    dreams.tamper(id, '"content": "Harmless."', '"content": "Other."')
    shown = dreams("diff", id).out
    assert "+Other." in shown
    assert "+Harmless." not in shown


def test_an_approved_proposal_that_is_cut_from_the_folder_stops_the_apply(dreams, home):
    id = dreams.stage("memory: A.", "memory: B.")
    dreams("approve", id, "all")
    dreams.write(dreams.read(f"dreams/{id}/proposals.jsonl").split("\n")[0], f"dreams/{id}/proposals.jsonl")
    assert "p2 was approved" in dreams("apply", id, code=1).err


def test_a_pending_proposal_that_is_cut_from_the_folder_stops_waiting(dreams):
    cut, emptied = dreams.stage("memory: A.", "memory: B."), dreams.stage("memory: C.")
    dreams.write(dreams.read(f"dreams/{cut}/proposals.jsonl").split("\n")[0], f"dreams/{cut}/proposals.jsonl")
    dreams.write("", f"dreams/{emptied}/proposals.jsonl")
    dreams("apply", cut, "--approve", "all")
    dreams("discard", emptied)
    assert (dreams.status(cut), dreams.status(emptied)) == (["applied", "applied"], ["discarded"])
    assert "dream review" not in dreams.cli("list", tty=True).out


@pytest.mark.slow
@pytest.mark.parametrize("file", ["manifest.json", "proposals.jsonl"])
@pytest.mark.parametrize("junk", ["{", '{"id": 7}'])
def test_a_damaged_dream_is_explained_and_can_be_discarded(dreams, file, junk):
    id, sound = dreams.stage("memory: A."), dreams.stage("memory: B.")
    dreams.write(junk, f"dreams/{id}/{file}")
    assert f"{file}" in dreams("apply", id, "--approve", "all", code=1).err
    ran = dreams("status", "--json")
    assert ([dream["id"] for dream in ran.json], id in ran.err) == ([sound], True)
    dreams("discard", id)
    assert "1 dream" in dreams.cli("list", tty=True).out


def test_a_dream_outlives_its_database_but_its_approvals_do_not(dreams, home):
    id = dreams.stage("memory: A.", "memory: B.", "memory: C.")
    dreams("approve", id, "p1")
    dreams("reject", id, "p2")
    for path in home.glob("skillkeep.db*"):
        path.unlink()
    assert dreams.status(id) == ["staged", "pending", "rejected", "pending"]
    dreams("apply", id, "--approve", "all")
    assert dreams.read() == "A.\n§\nC."
    dreams("revert", id)


def test_a_folder_is_enough_to_diff_and_a_home_can_be_moved(dreams, home, tmp_path, user_home):
    id = dreams.stage("memory: A.")
    shutil.copytree(home / "dreams" / id, tmp_path / "sent")
    moved = home.rename(tmp_path / "moved")
    assert "+A." in dreams("diff", tmp_path / "sent", home=None).out
    dreams("apply", moved / "dreams" / id, "--approve", "all", home=None)
    assert (moved / "memories/MEMORY.md").read_bytes() == b"A."
    assert not home.exists()
    assert not (user_home / ".skillkeep").exists()


def test_a_dream_is_named_by_a_unique_prefix_and_listed_newest_first(dreams, home):
    ids = [dreams.stage(f"memory: {letter}.") for letter in "ABC"]
    assert [dream["id"] for dream in dreams("status", "--json").json] == ids[::-1]
    assert "+B." in dreams("diff", ids[1][:-1]).out
    assert "+C." in dreams("diff", ids[2][-8:]).out
    assert "several" in dreams("diff", ids[0][:6], code=1).err
    assert "3 dreams" in dreams("diff", home / "dreams", code=1).err
    assert "No dream has" in dreams("diff", "nothing", code=1).err
    assert "Its proposals: p1" in dreams("approve", ids[0], "p9", code=1).err


def test_what_is_live_or_was_rejected_is_not_proposed_again_but_what_was_discarded_is(dreams):
    dreams.write("Never use tabs. The port is 80.")
    id = dreams.stage("memory: Rejected.", 'fact: {"a": 1, "b": 2}', "memory: Discarded.")
    dreams("reject", id, "p1", "p2", "--reason", "Not true")
    dreams("discard", id)
    markers = ["memory:  rejected", 'fact: {"b":2,"a":1}', "memory: the port is 80", "memory: Discarded."]
    again = dreams.create("".join(f"DREAM: {marker}\n" for marker in [*markers, markers[-1], "memory: use tabs."]))
    assert quotes(again) == ["DREAM: memory: Discarded.", "DREAM: memory: use tabs."]
    assert "rejected this before (Not true)" in again["skipped"][0]
    assert dreams.create("DREAM: memory: Rejected.\n") | {"skipped": []} == {
        "id": None,
        "status": "empty",
        "path": None,
        "proposals": [],
        "skipped": [],
        "notes": [],
        "repeated": False,
    }


def test_a_rejection_can_be_taken_back_by_name(dreams):
    id = dreams.stage("memory: A.")
    dreams("reject", id, "p1")
    assert dreams.status(id) == ["discarded", "rejected"]
    dreams("approve", id, "p1")
    dreams("apply", id)
    assert dreams.read() == "A."


def test_undoing_its_change_reverts_a_dream(dreams):
    id = dreams.stage("memory: A.")
    dreams("apply", id, "--approve", "all")
    dreams.cli("undo", "--yes")
    assert dreams.status(id)[0] == "reverted"


async def test_no_credential_is_copied_into_a_dream_even_to_remove_it(dreams, make_skill, connect, home):
    make_skill("deploy", body=f"Use {TOKEN} to log in.\nThen upload.\n")
    created = dreams.create(f"export T={TOKEN}\nDREAM: memory: Use {TOKEN}\nDREAM: skill: path=deploy | Then check.\n")
    assert "credential" in created["skipped"][0]
    async with connect() as agent:
        id = id_in(await agent.ok("skill_manage", **patch(TOKEN, "$GITHUB_TOKEN"), reason=f"{TOKEN} leaked"))
    assert TOKEN not in all_text(home / "dreams") + json.dumps(created)
    dreams("apply", id, "--approve", "all")
    assert "Use $GITHUB_TOKEN to log in." in dreams.read(MAIN)


def test_a_purge_takes_a_skill_out_of_dreams_and_their_backups(dreams, home, tmp_path):
    first = dreams.stage("skill: path=private | Zebra one.")
    dreams("apply", first, "--approve", "all")
    second = dreams.stage("skill: path=private | Zebra two.", "memory: Kept.")
    dreams("apply", second, "--approve", "p1", "--backup-root", tmp_path / "backups")
    dreams.cli("archive", "private", "--yes")
    dreams.cli("purge", "private", "--yes")
    assert "Zebra" not in all_text(home / "dreams") + all_text(tmp_path / "backups")
    assert dreams.status(second) == ["staged", "pending"]


def test_a_purge_reaches_a_dream_that_would_have_made_the_skill_and_spares_an_inner_one(dreams, home, make_skill):
    dreams("discard", dreams.stage("skill: path=private | Zebra one."))
    make_skill("private", body="Zebra one.\n")
    make_skill("private/inner")
    both = dreams.stage("skill: path=private | Zebra two.", "skill: path=private/inner | Kept.")
    dreams.cli("purge", "private", "--yes")
    assert "Zebra" not in all_text(home / "dreams")
    assert dreams.status(both) == ["staged", "pending"]


@pytest.mark.slow
def test_the_limits_on_proposals_and_waiting_dreams_are_named(dreams, clock, monkeypatch):
    many = dreams.source("".join(f'DREAM: fact: {{"n": {number}}}\n' for number in range(201)))
    assert "limit of 200 proposals" in dreams("create", "--source", many, code=1).err
    monkeypatch.setattr(limits, "PENDING_DREAMS", 2)
    old = dreams.stage("memory: A.")
    clock.advance(days=31)
    new = dreams.stage("memory: B.")
    assert "2 dreams are waiting" in dreams("create", "--source", dreams.source("DREAM: memory: C."), code=1).err
    assert old in dreams("expire").out
    assert (dreams.status(old)[0], dreams.status(new)[0]) == ("discarded", "staged")
    assert dreams.stage("memory: A.")


def test_dreams_and_backups_are_never_put_among_live_files(dreams, deploy, home):
    id = dreams.stage("skill: path=deploy | More.")
    assert "only live files" in dreams("apply", id, "--approve=all", "--backup-root", home / "skills/old", code=1).err
    assert "only live files" in dreams("discard", id, "--archive-root", home / "archive", code=1).err


def test_the_files_of_hermes_dreaming_point_to_import(dreams, home, tmp_path):
    theirs = tmp_path / "artifacts/20260101T000000Z-0123abcd"
    theirs.mkdir(parents=True)
    (theirs / "manifest.json").write_text('{"artifact_id": "20260101T000000Z-0123abcd"}', encoding="utf-8")
    (theirs / "proposals.jsonl").touch()
    flat = tmp_path / "flat"
    flat.mkdir()
    (flat / "memory.md").write_text("# Memory\n", encoding="utf-8")
    before = tree(theirs, flat)
    for command in ("diff", "apply", "discard"):
        assert "skillkeep import" in dreams(command, theirs.parent, code=1).err
    assert "skillkeep import" in dreams("status", "--artifact-root", theirs.parent).err
    assert "skillkeep import" in dreams("create", "--source", dreams.source("DREAM: memory: A."), home=flat, code=1).err
    dreams.write("# Deploy\n", "skills/deploy.md")
    assert "skillkeep import" in dreams.create("DREAM: skill: path=skills/deploy.md | A.", code=1)["skipped"][0]
    assert tree(theirs, flat) == before
