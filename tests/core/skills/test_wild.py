import pytest

from support.skills import tree
from support.wild import CASES, Root


async def whole(agent, **arguments):
    pages = [await agent.ok("skill_view", **arguments)]
    while "Next page: " in (last := pages[-1].rpartition("\n")[2]):
        pages.append(await agent.ok("skill_view", **arguments, offset=last.rpartition("offset=")[2].rstrip(")]")))
    return "".join(pages)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
async def test_a_wild_root_is_served_as_its_author_expects(case, cli, connect, tmp_path):
    root = Root(tmp_path / "wild", case)
    CASES[case](root)
    before = tree(tmp_path / "wild")
    skills = [entry for entry in root.expected if "name" in entry]
    problems = [entry["problem"] for entry in root.expected if "problem" in entry]

    listed = [skill for skill in cli("list", "--json", "--skills", root.dir).json if skill["origin"] != "bundled"]
    ids = {(skill["name"], skill["description"]): skill["id"] for skill in listed}
    assert len(listed) == len(skills)
    assert ids.keys() == {(entry["name"], entry["description"]) for entry in skills}

    async with connect(roots=[root.dir]) as agent:
        for entry in skills:
            id = ids[entry["name"], entry["description"]]
            text = await whole(agent, name=id)
            assert entry.get("body_has", "") in text
            assert await agent.ok("skill_view", name=entry["name"])
            for file in entry.get("files", ()):
                assert file in text
                served = await agent.ok("skill_view", name=id, file_path=file)
                if (data := (root.dir / id / file).read_bytes()).startswith(b"This file is"):
                    assert data.decode().strip() in served
            for file in entry.get("not_files", ()):
                assert file not in text
                await agent.error("skill_view", name=id, file_path=file)

    findings = cli("doctor", "--json", "--skills", root.dir, code=1 if problems else 0).json
    errors = [finding["message"] for finding in findings if finding["level"] == "error"]
    assert sorted(message.partition(" is not served. ")[0] for message in errors) == sorted(problems)
    if any("warn" in entry.get("policy", "") for entry in skills):
        assert len(findings) > len(errors)
    assert tree(tmp_path / "wild") == before
