"""Skills as slash commands in the real clients, each of which hands over the user's words in its own way."""

import pytest

WORDS = "repair the login page before the release on Friday"
COMMANDS = {"claude-code": "/mcp__skillkeep__{}", "gemini": "/{}", "opencode": "/skillkeep:{}"}
every_client = pytest.mark.parametrize("name", COMMANDS)


@pytest.fixture(autouse=True)
def stocked(make_skill, home):
    for name in ("fixit", "unused"):
        make_skill(name, body="The job is: $ARGUMENTS. Start with a test.\n")
    (home / "config.toml").write_text('core = ["fixit", "unused"]', encoding="utf-8")


@every_client
def test_a_skills_own_command_delivers_every_word(real, name, cli):
    model = real(name).converse(task=WORDS, command=COMMANDS[name].format("fixit"))
    assert f"The job is: {WORDS}. Start with a test." in model.first
    assert "Saved skills that fit" not in model.first
    uses = {row["id"]: row["uses"] for row in cli("list", "--json").json}
    assert (uses["fixit"], uses["unused"]) == (1, 0)


@every_client
def test_the_command_for_any_skill_delivers_every_word(real, name):
    model = real(name).converse(task=f"fixit {WORDS}", command=COMMANDS[name].format("skill"))
    if name == "opencode":
        assert 'skill_view(name=\\"fixit\\")' in model.first and f"ARGUMENTS: {WORDS}" in model.first
    else:
        assert f"The job is: {WORDS}. Start with a test." in model.first
