"""With tokens in force, each scope sees and does on the page what it may through the tools."""

from types import SimpleNamespace

import pytest

from support.dreams import id_in
from support.page import PERSONAL_SCREENS, SCREENS, visitor
from support.skills import live_files, skill_text

pytestmark = pytest.mark.slow

BELOW_OWNER = ("read", "propose", "write")


@pytest.fixture(scope="module")
def team(shared):
    cli = shared.cli
    for name in ("mine", "locked", "wombat"):
        shared.make_skill(name)
    cli("pin", "locked")
    cli("disable", "wombat")
    cli("memory", "add", "Takes oat milk.", "--target", "user")
    cli("memory", "add", "The old door code.")
    cli("memory", "remove", "door code")
    (shared.home.parent / "notes.md").write_text("DREAM: user: Likes rooibos.\nDREAM: memory: UTC.\n", encoding="utf-8")
    dream = id_in(cli("dream", "create", "--source", shared.home.parent / "notes.md").out)
    tokens = {
        one: cli("token", "create", one, "--scope", one, "--json").json["token"] for one in (*BELOW_OWNER, "owner")
    }
    with shared.start("serve", "--http") as server:
        yield SimpleNamespace(server=server, dream=dream, tokens=tokens, enter=lambda one: visitor(server, tokens[one]))
    assert not any(token in server.log.read_text(encoding="utf-8") for token in tokens.values())


def test_there_is_no_key_and_a_token_signs_in_by_the_form_alone(team):
    assert team.server.key == ""
    with visitor(team.server, signed_in=False) as someone:
        form = someone.get("/history", 401)
        assert "unknown" in someone.press(form, "Sign in", status=401, token="skk_wrong").text
        someone.get("/", 401, key=team.tokens["owner"])
        assert someone.press(form, "Sign in", token=team.tokens["owner"]).url.path == "/history"
        assert team.tokens["owner"] not in str(someone.http.cookies)
        assert someone.http.post("/mcp", json={}).status_code == 401
        cookies = dict(someone.http.cookies)
        someone.post("/sign-out", 401)
        someone.http.cookies = cookies
        someone.get("/", 401)


def test_a_revoked_token_is_shut_out_at_once(team, shared):
    with visitor(
        team.server, shared.cli("token", "create", "brief", "--scope", "read", "--json").json["token"]
    ) as brief:
        shared.cli("token", "revoke", "brief")
        brief.get("/skills", 401)


@pytest.mark.parametrize("scope", BELOW_OWNER)
def test_a_teammate_sees_no_profile_no_disabled_skill_and_nothing_personal(team, shared, scope):
    changes = [f"/history/{change['id']}" for change in shared.cli("log", "--json").json]
    proposals = [f"/inbox/{team.dream}/p1{rest}" for rest in ("", "/edit")]
    skills = ["/skills?state=disabled", "/skills?q=working", "/skills/mine?tab=use", "/try?prompt=working+on"]
    with team.enter(scope) as teammate:
        for path in (*SCREENS, *skills):
            teammate.get(path)
        for path in (*SCREENS, *skills, *changes, *proposals):
            html = teammate.get(path, None).html
            assert not [
                word for word in ("oat milk", "rooibos", "wombat", "door code", str(shared.home)) if word in html
            ]
        for path in PERSONAL_SCREENS:
            teammate.get(path, 403)
        for screen in ("skills", "raw"):
            teammate.get(f"/{screen}/wombat", 404)


@pytest.mark.parametrize("scope", BELOW_OWNER)
def test_a_teammate_approves_nothing_and_does_nothing_that_is_the_persons(team, shared, scope):
    with team.enter("owner") as owner:
        seen = owner.get(f"/inbox/{team.dream}/p2").soup.select_one("[name=seen]")["value"]
    before = live_files(shared.home), shared.cli("list", "--json").json
    with team.enter(scope) as teammate:
        assert not teammate.get("/inbox").soup.select("main form")
        for action in ("approve", "reject"):
            teammate.post("/inbox", 403, seen=seen, do=action)
        teammate.post(f"/inbox/{team.dream}/p2/edit", 403, seen=seen, do="approve")
        for fields in ({"do": "unpin"}, {"do": "archive"}, {"do": "copy", "to": "other"}):
            teammate.post("/skills/locked", 403, **fields)
        assert teammate.post("/skills/wombat", None, do="enable").status in (403, 404)
        teammate.post("/edit/locked", 403, text="x")
        teammate.post("/curator", 403, do="pause")
    assert (live_files(shared.home), shared.cli("list", "--json").json) == before


def test_a_read_token_is_offered_no_form_and_refused_each(team, shared):
    before = live_files(shared.home)
    with team.enter("read") as reader:
        for path in ("/", "/skills/mine", "/memory", "/history", "/curator"):
            assert not reader.get(path).soup.select("main form[method=post]")
        assert "read-only" in reader.post("/memory", 403, target="memory", text="x").problem
        reader.post("/new", 403, leaf="x", text=skill_text("x"))
        reader.post("/history/1/undo", 403)
        reader.post("/curator", 403, do="run")
    assert live_files(shared.home) == before


def test_a_propose_token_stages_and_a_write_token_stages_only_an_edit_of_the_persons_skill(team, shared):
    before = live_files(shared.home)
    with team.enter("propose") as proposer, team.enter("write") as writer:
        assert "can only propose" in proposer.post("/memory", target="memory", text="Proposed.").notice
        staged = writer.press(writer.get("/edit/mine"), "Save", text=skill_text("mine", body="Rewritten.\n"))
        assert "a person's skill" in staged.notice and "Rewritten." in staged.text
        assert live_files(shared.home) == before
        assert "Created theirs" in writer.post("/new", leaf="theirs", text=skill_text("theirs")).notice
    assert shared.cli("show", "theirs", "--json").json["origin"] == "agent"
    assert shared.cli("log", "--json").json[0]["author"] == "write"


def test_an_owner_token_acts_as_the_person(team, shared):
    with team.enter("owner") as owner:
        assert "oat milk" in owner.get("/memory").text
        owner.press(owner.get("/edit/locked"), "Save", text=skill_text("locked", body="By the owner.\n"))
    assert "By the owner." in shared.read("skills/locked/SKILL.md")
    assert shared.cli("log", "--json").json[0]["kind"] == "person"
