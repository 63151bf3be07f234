import pytest

from skillkeep.core.errors import InvalidError
from skillkeep.core.text.cues import load_cues

LASTING = [
    "Always reply in Spanish.",
    "No emojis in commit messages, please.",
    "In this codebase errors are returned, not thrown.",
    "Ask before installing anything globally.",
    "Every new endpoint needs an integration test.",
    "Remember to run make fmt before committing.",
    "这个项目不要用 npm，用 pnpm。",
    "No! Never use npm in this repo, remember that",
    "from now on run the linter before you commit",
    "Please always squash before merging.",
    "Could you stop adding docstrings to tests?",
    "We use pnpm here, not yarn.",
    "In this project we deploy from tags.",
    "Don’t push without asking me first",
    "Next time, check the changelog too.",
    "Whenever you touch the schema, regenerate the client.",
    "When I say ship it, I mean open a pull request.",
    "I prefer tabs.",
    "Call me Sam.",
    "Migrations should never be edited by hand.",
    "How many times do I have to tell you, no force pushes",
    "Our convention is snake_case for file names.",
    "Keep your answers short.",
    "Going forward, PR titles need a ticket number.",
    "Fix the build. Also, don't ever commit .env files.",
    "The vendor folder is off limits.",
    "All commits must be signed.",
    '"Never use npm here."',
    "Keep in mind that the staging database is shared.",
    "dont ever push to main",
    "Here we use Poetry.",
    "Mental note: the EU tenant has its own database.",
    "Our API errors always use problem+json.",
    "We have a rule against wildcard imports.",
    "I've said this twice now: no bullet points.",
    "No, the tests live in spec/, not test/.",
    "以后都用 pnpm，不要用 npm。",
    "记住：测试环境每周一重置。",
    "每次提交前都要跑测试",
    "别再加注释了",
    "所有接口都必须加鉴权",
    "绝不要直接推到 main",
    "我们团队统一用四个空格缩进。",
    "我更喜欢简短的回答。",
    "Don't use npm, use pnpm",
    "No, use pnpm here",
    "Every bug fix gets a regression test.",
    "Fix the header. New icons go in assets/icons, not beside the component.",
    "日志都用英文写，不要中英混着来。",
]
PASSING = [
    "Run migrations.",
    "No comments are showing under the post.",
    "In this repo, find all uses of requests.",
    "The test always fails on CI but never locally, can you look?",
    "Users should never see a stack trace; fix the error page.",
    "Fix the login page.",
    "Never mind, I found it.",
    "Why does this test always fail on CI?",
    "The job never finishes on Mondays.",
    "It starts, but never connects.",
    "Do you remember where the config lives?",
    "Add a remember me checkbox to the form.",
    "For now, always use the staging database.",
    "Don't change the tests.",
    "I've never seen this error before.",
    "Stop the server and clear the cache.",
    "Always fails with a timeout.",
    "Remember to save the file.",
    'Make the banner say "Never share your password".',
    "Explain this:\n```\n# Always close the file. From now on it is ours.\n```",
    "> From now on, use tabs.\nWho wrote that?",
    "Write a parser. " + "It reads one record and checks its fields. " * 15 + "Never crash on bad input.",
    "The next time slot is wrong in the calendar.",
    "Make a note component with a title.",
    "Our policy page has a broken link.",
    "We don't need that function any more, delete it.",
    "Stop using the deprecated call on line 40.",
    "We keep losing customers to failed payments.",
    "部署完以后告诉我结果。",
    "这次不要再跑测试了",
    "为什么每次都要重新登录？",
    "给登录页加一个记住密码的选项",
    "The icons are blurry on my phone.",
    "Write a report for the board. It covers the last quarter. All figures are in euros.",
    "Bitte die Tests reparieren.",
]


@pytest.mark.parametrize("prompt", LASTING)
def test_a_lasting_instruction_is_found(home, prompt):
    assert load_cues(home / "cues.txt").instruction(prompt)


@pytest.mark.parametrize("prompt", PASSING)
def test_other_prompts_hold_none(home, prompt):
    assert load_cues(home / "cues.txt").instruction(prompt) is None


@pytest.mark.parametrize(
    ("prompt", "text", "is_personal"),
    [
        ("Fix the build. Never use `npm i` here. Thanks!", "Never use `npm i` here.", False),
        ("Staging is on heron. Remember that.", "Staging is on heron. Remember that.", False),
        ("From now on:\nanswer in French", "From now on: answer in French", True),
        ("I prefer rebasing in this repo.", "I prefer rebasing in this repo.", False),
        ("log line\n" * 5000 + "From now on, call me Sam.", "From now on, call me Sam.", True),
    ],
    ids=range(5),
)
def test_the_instruction_is_its_own_sentences_and_says_whom_it_is_about(home, prompt, text, is_personal):
    assert load_cues(home / "cues.txt").instruction(prompt) == (text, is_personal)


@pytest.mark.parametrize(
    ("message", "is_one"),
    [
        ("No, the port is 8443.", True),
        ("That's not what I asked for", True),
        ("You forgot the migration.", True),
        ("Not that one, the staging one.", True),
        ("It's pytest, not unittest.", True),
        ("不对，应该改另一个文件", True),
        ("No.", False),
        ("No, thanks, that's all.", False),
        ("Now add the tests.", False),
    ],
)
def test_a_correction_says_what_was_wrong(home, message, is_one):
    assert load_cues(home / "cues.txt").is_correction(message) == is_one


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_person_adds_cues_in_the_home(home, encoding):
    (home / "cues.txt").write_text("# Mine\r\nAb sofort\r\nпусть\r\n[Passing]\r\nfür heute\r\n", encoding=encoding)
    cues = load_cues(home / "cues.txt")
    assert cues.instruction("Nimm ab sofort pnpm.") and cues.instruction("Always use pnpm.")
    assert not cues.instruction("Ab sofort pnpm, nur für heute.") and not cues.instruction("Grab sofort.")


@pytest.mark.parametrize("cue", ["für immer", "fu\u0308r immer", "für\xa0immer", "für \t immer"])
@pytest.mark.parametrize("said", ["für immer", "fu\u0308r\xa0immer"])
def test_a_cue_meets_a_message_however_its_accents_and_spaces_were_typed(home, cue, said):
    (home / "cues.txt").write_text(cue, encoding="utf-8")
    assert load_cues(home / "cues.txt").instruction(f"Nimm {said} pnpm.")


@pytest.mark.parametrize(
    ("line", "says"), [("immer (", "line 2: this is no"), ("[lastnig]", "no section"), (".*", "any")]
)
def test_a_mistake_in_them_is_named(home, line, says):
    (home / "cues.txt").write_text(f"ab sofort\n{line}\n", encoding="utf-8")
    with pytest.raises(InvalidError, match=says):
        load_cues(home / "cues.txt")


def test_a_file_of_cues_past_its_limit_is_named(home, cli):
    (home / "cues.txt").write_text("# A note.\n" * 7000, encoding="utf-8")
    assert "past the limit of 64 KiB" in cli("doctor", code=None).out
