import pytest
from mcp.extensions.skills.catalog import SkillCatalog

from skillkeep.core.errors import InvalidError
from skillkeep.core.skills.lint import check_edit, mend_slips


def skill(head="name: tidy\ndescription: Tidy up.", body="Do it.\n"):
    return f"---\n{head}\n---\n{body}"


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("name: tidy\ndescription: Use when: late", {"description": "Use when: late"}),
        ("name: tidy\ndescription: Post to #ops", {"description": "Post to #ops"}),
        ("description: x", {"name": "tidy"}),
        ("name: Tidy\ndescription: x", {"name": "tidy"}),
        ("name: tidy\ndescription: x\nallowed-tools: [Read, Grep]", {"allowed-tools": "Read Grep"}),
        (
            "name: tidy\ndescription: x\nversion: 1.0.0\nmetadata:\n  n: 1.10\n  hermes:\n    tags: [a, b]",
            {"version": "1.0.0", "metadata": {"n": "1.10", "hermes.tags": "a, b"}},
        ),
    ],
)
def test_harmless_slips_are_mended_into_valid_agent_skills(head, expected):
    written = mend_slips(skill(head), "tidy").encode()
    assert check_edit(written, None, "tidy") == []
    (read,) = SkillCatalog({"tidy/SKILL.md": written}).skills.values()
    assert expected.items() <= read.frontmatter.items()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1. I will change the deploy step.\n", "no frontmatter"),
        (skill("name: tidy"), "needs a `description`"),
        (skill("name: other\ndescription: x"), "differs from its folder"),
        (skill(f"name: tidy\ndescription: {'x' * 1025}"), "1,024"),
        (skill(body="\n"), "no instructions"),
        (skill(body="<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n"), "merge conflict"),
    ],
)
def test_what_only_the_author_can_mend_is_refused(content, cause):
    assert mend_slips(content, "tidy") == content
    with pytest.raises(InvalidError, match=cause):
        check_edit(content.encode(), skill().encode(), "tidy")


def test_an_existing_flaw_blocks_only_an_edit_that_makes_it_worse():
    old = skill(f"name: Other Name\ndescription: a: {'x' * 1100}")
    for new in (old.replace("Do it", "Do it well"), old.replace("xxxx", "xxx", 1)):
        assert mend_slips(new, "tidy", old.encode()) == new
        assert check_edit(new.encode(), old.encode(), "tidy") == []
    with pytest.raises(InvalidError, match="1,024"):
        check_edit(old.replace("xxx", "xxxx", 1).encode(), old.encode(), "tidy")


def test_an_oversized_skill_may_shrink_but_not_grow():
    old = skill(body="x" * 2**21).encode()
    assert mend_slips(old[:-5].decode(), "tidy", old) == old[:-5].decode()
    assert "1 MiB" in check_edit(old[:-5], old, "tidy")[0]
    with pytest.raises(InvalidError, match="1 MiB"):
        check_edit(old + b"x", old, "tidy")


def test_heavy_shrinkage_draws_a_warning():
    assert "shrank" in check_edit(skill().encode(), skill(body="A step.\n" * 100).encode(), "tidy")[0]
