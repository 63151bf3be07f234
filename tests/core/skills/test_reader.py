"""SKILL.md files as people and their tools save them."""

import pytest
from mcp.extensions.skills.catalog import SkillCatalog

from skillkeep.core.errors import InvalidError
from skillkeep.core.skills.document import read_skill
from skillkeep.core.skills.flaws import flaws_of
from skillkeep.core.skills.names import is_legal, legal_name
from skillkeep.core.skills.repair import conform, fixed

BODY = "\n# Steps\n\nDo the work.\n"
HEAD = "name: tidy\ndescription: Tidy up.\n"


def described(written):
    return f"---\nname: tidy\ndescription:{written}\nlicense: MIT\n---\n{BODY}"


DESCRIPTIONS = {
    " Use when: a draft is ready.": "Use when: a draft is ready.",
    " Ends with a colon:": "Ends with a colon:",
    "\n  Triggers: fare, platform.": "Triggers: fare, platform.",
    " Sort mail\nand file it.": "Sort mail and file it.",
    " Does these:\n  - one\n  - two": "Does these: - one - two",
    "\n  - Sort mail.\n  - File it.": "Sort mail. File it.",
    " [Beta] Sorts mail.": "[Beta] Sorts mail.",
    " [What it does, and when]": "[What it does, and when]",
    " {{summary}}": "{{summary}}",
    " **Always** use it.": "**Always** use it.",
    " `git` helper": "`git` helper",
    " @mentions and %rates": "@mentions and %rates",
    " !important rules": "!important rules",
    " &nbsp; and friends": "&nbsp; and friends",
    " - a dash first": "- a dash first",
    " > Folded on one line.": "Folded on one line.",
    " >\nNot indented\nat all.": "Not indented at all.",
    " |\n\tTabbed: yes.": "Tabbed: yes.",
    " >- # folded\n  One\n  line.": "One line.",
    " Fix issue #12 today.": "Fix issue #12 today.",
    " Post to\n  the #garden channel.": "Post to the #garden channel.",
    " #1 choice for mail.": "#1 choice for mail.",
    " Sort mail. # a comment": "Sort mail.",
    " Sort mail.\n#license: none": "Sort mail.",
    ' "Ship it" is the cue.': '"Ship it" is the cue.',
    ' "Ship it" or "go"': '"Ship it" or "go"',
    ' "Deploy", "ship" or "go"': '"Deploy", "ship" or "go"',
    " 'Quick' fixes for 'bugs'": "'Quick' fixes for 'bugs'",
    " 'Sum up the users' week.'": "Sum up the users' week.",
    ' "Cut 12" boards."': 'Cut 12" boards.',
    r' "Clear c:\temp\new."': r"Clear c:\temp\new.",
    ' "Sort mail\nand file it."': "Sort mail and file it.",
    ' "Never closed': "Never closed",
    ' "Say "go" now." # note': 'Say "go" now.',
    " 'It''s fine.'": "It's fine.",
    r' "Clear C:\temp\new daily."': r"Clear C:\temp\new daily.",
    r' "Clear C:\\temp daily."': r"Clear C:\temp daily.",
    r' "Match \d+ and \.md"': r"Match \d+ and \.md",
    r' "Smile \ud83d\ude00"': "Smile 😀",
    ' "Rules --- and more"': "Rules --- and more",
    " “Curly: quotes”": "“Curly: quotes”",
    "No space after the colon.": "No space after the colon.",
    "\tA tab.": "A tab.",
    "\xa0A hard space.": "A hard space.",
    " Red \x1b[31mtext\x07.": "Red [31mtext.",
    " One\u2028two.": "One two.",
    r' "Plan B:\nwait."': "Plan B: wait.",
    ' "Say \\"go\\"." # not C:\\temp\n# nor D:\\temp': 'Say "go".',
    r' "In C:\new\work."': r"In C:\new\work.",
    " a: C:\ufeff\\": "a: C:\\",
    " 2030-02-30": "2030-02-30",
    " 12:30": "12:30",
    " no": "no",
    " true": "true",
    " 1e999": "1e999",
    " null": "Do the work.",
    ' ""': "Do the work.",
    " >": "Do the work.",
}

FILES = [
    f"--- \n{HEAD}---\t\n{BODY}",
    f"----\n{HEAD}-----\n{BODY}",
    f"---\n{HEAD}...\n{BODY}",
    f"---\n{HEAD}---",
    f"---\n{HEAD}  ---\n{BODY}",
    f"---\n{HEAD.rstrip()}---\n{BODY}",
    f"  ---\n{HEAD}---\n{BODY}",
    f"\u200b---\n{HEAD}---\n{BODY}",
    f"{HEAD}---\n{BODY}",
    f"{HEAD}{BODY}",
    f"{HEAD}{BODY}\n---\n\nMore.\n",
    f"# Tidy\n\n---\n{HEAD}---\n{BODY}",
    f"// SPDX-License-Identifier: MIT\n---\n{HEAD}---\n{BODY}",
    f"Generated.\nDo not edit.\n\n---\n{HEAD}---\n{BODY}",
    f"\\---\n\n{HEAD}\n\\---\n{BODY}",
    f"\u2014\n{HEAD}\u2014\n{BODY}",
    f"---\n{HEAD}--- # end\n{BODY}",
    "Tidy up.\n\n---\nname: a form to fill in\n",
    f"<!-- a --- b -->\n<!-- c -->\n---\n{HEAD}---\n{BODY}",
    f"```markdown\n---\n{HEAD}---\n{BODY}```\n",
    f"```yaml\n{HEAD}```\n{BODY}",
    f"---\n---\n{HEAD}---\n{BODY}",
    f"***\n{HEAD}***\n{BODY}",
    f"+++\n{HEAD}+++\n{BODY}",
    f"***\n{HEAD}---\n{BODY}",
    f'+++\nname\xa0= "tidy"\ndescription =\xa0"Tidy up."\n+++\n{BODY}',
    f'+++\nname = tidy\ndescription = """\nTidy\nup."""\n[metadata]\nname = Ann\n+++\n{BODY}',
    f'+++\nname = "tidy"\ndescription = """\nTidy\nup."""\n+++\n{BODY}'.replace("\n", "\r\n"),
    f"---\nname = tidy\ndescription = Tidy up.\n---\n{BODY}",
    "```yaml\nname: a sample\non: push\n```\nTidy up.\n",
    f"---\n{HEAD}---\n{BODY}".replace("\n", "\r"),
    f"---\n{HEAD}---\n{BODY}".replace("\n", "\r\r\n"),
    f"---\r\n{HEAD}---\r\n{BODY}",
    f"---\n{HEAD}---\n{BODY}\0\0\0",
    f"---\n\n# a comment\n{HEAD}\n---\n{BODY}",
    f"---\n  name: tidy\n  description: Tidy up.\n---\n{BODY}",
    f"---\n name: tidy\ndescription: Tidy up.\n---\n{BODY}",
    f"---\nname: tidy\n description: Tidy up.\n---\n{BODY}",
    f"---\nName: tidy\nDescription: Tidy up.\n---\n{BODY}",
    f'---\nname : tidy\n"description": Tidy up.\n---\n{BODY}',
    f"---\nname：tidy\ndescription：Tidy up.\n---\n{BODY}",
    f'---\n{{"name": "tidy", "description": "Tidy up.", "version": 1}}\n---\n{BODY}',
    f"---\nsummary: &text Tidy up.\nname: tidy\ndescription: *text\n---\n{BODY}",
    f"---\n{HEAD}argument-hint: [file] [more]\nupdated: 2030-02-30\n---\n{BODY}",
    f"---\n{HEAD}metadata:\n\tteam: docs\n\tnote: a: b\n---\n{BODY}",
    f"---\n{HEAD}metadata:\n  hermes:\n    tags: [a, b]\n    config:\n      - key: x\n  n: 1\n---\n{BODY}",
    f"---\n{HEAD}metadata:\nlicense:\ncompatibility: [a, b]\nallowed-tools: [Read]\nbig: .inf\n---\n{BODY}",
    f"---\n{HEAD}run: !!python/object/apply:os.getcwd []\n---\n{BODY}",
    f"---\n{HEAD}\nA stray line.\n---\n{BODY}",
    f"---\n{HEAD}when to use: always\n---\n{BODY}",
    "---\nname: tidy\nwhen to use: always\nallowed-tools: [Read]\n---\nTidy up.\n",
    "---\n---\nTidy up.\n",
    "---\n\nTidy up.\n\n---\n\nMore.\n",
    "Tidy\n====\n\n<!-- draft -->\n![logo](a.png)\n\n```sh\nls\n```\n\nTidy\nup.\n\nMore.\n",
    "# Tidy\n\nTidy up.\n\n```\n---\nname: sample\ndescription: Not this.\n---\n```\n",
]

CASES = [(described(written), meant) for written, meant in DESCRIPTIONS.items()] + [(f, "Tidy up.") for f in FILES]


@pytest.mark.parametrize(("text", "description"), CASES)
def test_it_is_read_as_meant_and_repaired_for_strict_hosts_without_changing_its_meaning(text, description):
    data = text.encode()
    document = read_skill(data, "tidy")
    assert (document.name, document.description) == ("tidy", description)

    served = conform(data, "tidy")
    (strictly_read,) = SkillCatalog({"tidy/SKILL.md": served.data}).skills.values()
    assert strictly_read.frontmatter == served.frontmatter
    assert b"&text" not in served.data

    mended = read_skill(fixed(data, "tidy"), "tidy")
    assert (mended.name, mended.description) == ("tidy", description)
    assert not [flaw for flaw in flaws_of(mended) if flaw.is_fixable]
    assert document.body.removesuffix("```\n").strip() in mended.body


def test_a_valid_skill_has_no_flaws_and_keeps_its_bytes_and_unknown_keys():
    data = f"---\n{HEAD}version: 1.10 # kept\nhooks:\n  stop: [{{run: x}}]\n---\n{BODY}".replace("\n", "\r\n").encode()
    assert flaws_of(read_skill(data, "tidy")) == []
    assert read_skill(data, "tidy").frontmatter["version"] == "1.10"
    assert conform(data, "tidy").data == fixed(data, "tidy") == data


def test_a_rule_in_the_body_does_not_stand_in_for_a_missing_fence():
    body = f"{BODY}\n---\n\nMore.\n"
    assert fixed(f"---\n{HEAD}{body}".encode(), "tidy").decode() == f"---\n{HEAD}---\n{body}"
    commented = read_skill(f"---\n{HEAD}\n# A comment\nwhen to use: always\n---\n{BODY}".encode(), "tidy")
    assert (commented.body, commented.frontmatter["when to use"]) == (BODY, "always")


def test_toml_becomes_yaml_with_its_types_and_comments():
    toml = 'description = "Go." # mine\nv = 1.10\t# too\nname = "tidy"\n'
    toml += 'disable-model-invocation = true\n[metadata]\nteam = "C#"\n'
    assert fixed(f"+++\n{toml}+++\nBody\n".encode(), "tidy").decode() == (
        '---\ndescription: Go.\nv: 1.10\nname: tidy\ndisable-model-invocation: true\nmetadata:\n  team: "C#"\n'
        "# mine\n# too\n---\nBody\n"
    )


@pytest.mark.parametrize(
    ("start", "body"),
    [
        (f"```yaml\n{HEAD}---\n", "Run this:\n```\nls\n```\nDone.\n"),
        (f"***\n{HEAD}---\n", "First.\n\n***\nSecond.\n"),
        ("", '+++\ndescription = """\nGo.\n---\nStop."""\n+++\nFirst.\n'),
        ("", f"```\n{HEAD}Run the tests.\n```\n"),
        ("", f"```\n{HEAD}\nRun this:\n```\nls\n```\n"),
        ("", '---\nname = "tidy"\ndescription = "Go."\n\n# Tidy\n\nFirst.\n\n---\nSecond.\n'),
    ],
)
def test_other_marks_never_take_the_instructions_for_keys(start, body):
    data = (start + body).encode()
    assert read_skill(data, "tidy").body == body
    assert fixed(data, "tidy").decode().endswith(body)


def test_a_fix_leaves_no_line_that_would_end_the_frontmatter_early():
    after = fixed(f"***\n{HEAD}...\n***\nBody\n".encode(), "tidy").decode()
    assert after == '---\nname: tidy\ndescription: "Tidy up."\n---\nBody\n'


def test_a_fix_keeps_the_comments_of_a_key_that_it_rewrites():
    before = f"---\n{HEAD}metadata:\n  # who\n  v: 1 # bump, see #4\n  chat: 'in #ops' # ask\n---\nBody\n"
    assert fixed(before.encode(), "tidy").decode() == (
        f'---\n{HEAD}metadata:\n  v: "1"\n  chat: "in #ops"\n# who\n# bump, see #4\n# ask\n---\nBody\n'
    )


@pytest.mark.parametrize(
    ("lines", "valid"),
    [
        ('license: "a\n\n b"', True),
        ('license: "a\nb"', False),
        ("metadata:\n  a: 'b\n   c'", True),
        ("metadata:\n  a: 'b\n  c'", False),
        ("tags: [\n  a,\n# note\n]", True),
        ("tags: [a,\nb]", False),
    ],
)
def test_a_value_that_goes_on_unindented_is_not_yaml_1_2_and_is_repaired(lines, valid):
    data = f"---\n{HEAD}{lines}\n---\n{BODY}".encode()
    assert (conform(data, "tidy").data == data) == valid
    assert read_skill(fixed(data, "tidy"), "tidy").frontmatter == read_skill(data, "tidy").frontmatter


def test_a_fix_touches_only_the_flawed_key():
    before = "---\n# mine\nname:   tidy\ndescription: a: b\ntags: [x,  y] # note\n---\nBody  \n"
    assert fixed(before.encode(), "tidy").decode() == before.replace("a: b", '"a: b"')


def test_a_fix_never_shortens_renames_or_flattens():
    data = f"---\nname: Other\ndescription: {'long ' * 300}\nmetadata:\n  hermes:\n    tags: [a]\n---\n{BODY}".encode()
    assert fixed(data, "tidy") == data
    served = conform(data, "tidy").frontmatter
    assert (served["name"], len(served["description"]), served["metadata"]) == ("tidy", 1024, {"hermes.tags": "a"})


def test_a_fix_never_drops_a_key():
    data = b"---\nc:\n <<:\ndisable-model-invocation: true\n---\nGo."
    assert read_skill(fixed(data, "tidy"), "tidy").manual
    grows_past_the_limit = (f"---\n{HEAD}quotes: a: " + '"' * 40_000 + "\n---\nGo.").encode()
    with pytest.raises(InvalidError, match="by hand"):
        fixed(grows_past_the_limit, "tidy")
    assert conform(grows_past_the_limit, "tidy").frontmatter == {"name": "tidy", "description": "Tidy up."}


def test_names_without_ascii_get_distinct_legal_names():
    names = [legal_name(name) for name in ("整理笔记", "翻译文档", "x" * 70, "x" * 71, "__", "Résumé v1.2")]
    assert all(map(is_legal, names))
    assert len(set(names)) == 6
    assert names[-1] == "resume-v1-2"


@pytest.mark.parametrize(
    ("line", "platforms", "manual"),
    [
        ("platforms: [macOS, Linux]", ("macos", "linux"), False),
        ("platforms: darwin, win32", ("macos", "windows"), False),
        ("platforms:\n\t- windows", ("windows",), False),
        ("platforms: [claude-code, cursor]", (), False),
        ("platforms: all", (), False),
        ("disable-model-invocation: true", (), True),
        ('disable-model-invocation: "True"', (), True),
        ("disable-model-invocation: false", (), False),
    ],
)
def test_what_hides_a_skill(line, platforms, manual):
    document = read_skill(f"---\n{HEAD}{line}\n---\n{BODY}".encode(), "tidy")
    assert (document.platforms, document.manual) == (platforms, manual)


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 30))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 60))
REFUSED = {
    "empty": (" \n\n", "empty"),
    "only-a-mark": ("\ufeff", "empty"),
    "zeros": ("\0" * 99, "not text"),
    "only-dashes": ("---\n", "never closed"),
    "cut-short": (f"---\n{HEAD}", "never closed"),
    "conflict": (f"<<<<<<< HEAD\n---\n{HEAD}---\n=======\n>>>>>>> b\n", "merge conflict"),
    "lfs": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "huge": (f"---\n{HEAD}---\n{'x' * 2**20}", "1 MiB"),
    "huge-head": (f"---\n{HEAD}x: {'é' * 40_000}\n---\n", "64 KiB"),
    "bomb": (f"---\n{HEAD}{BOMB}---\n", "aliases"),
    "bomb-after-bad-yaml": (f"---\n{HEAD}bad: a: b\n{BOMB}---\n", "aliases"),
    "deep": (f"---\n{HEAD}x: {'[' * 99}{']' * 99}\n---\n", "nested"),
    "deep-by-alias": (f"---\n{HEAD}{CHAIN}---\n", "nested"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_load_names_its_cause(case):
    text, cause = REFUSED[case]
    with pytest.raises(InvalidError, match=cause):
        read_skill(text.encode(), "tidy")
