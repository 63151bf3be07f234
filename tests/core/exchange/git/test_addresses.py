import pytest

from skillkeep.core.errors import InvalidError
from skillkeep.core.exchange.git.address import GitAddress, parse_address
from support.git import Repository
from support.skills import make_skill

KIT = "https://github.com/acme/kit"


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ("acme/kit", GitAddress(KIT)),
        ("acme/kit#v2", GitAddress(KIT, "v2")),
        ("acme/kit@notes", GitAddress(KIT, skill="notes")),
        ("https://skills.sh/acme/kit/notes", GitAddress(KIT, skill="notes")),
        ("github.com/acme/kit/?tab=readme-ov-file", GitAddress(KIT, ref_may_be_anchor=True)),
        (f"{KIT}/blob/main/a%20b/SKILL.md?plain=1#L3", GitAddress(KIT, page="main/a b/SKILL.md")),
        (f"{KIT}/releases/tag/v2", GitAddress(KIT, page="v2")),
        ("https://raw.githubusercontent.com/acme/kit/refs/heads/main/SKILL.md", GitAddress(KIT, page="main/SKILL.md")),
        (
            "https://lab.example/a/b/c/-/tree/dev/x?ref_type=heads",
            GitAddress("https://lab.example/a/b/c", page="dev/x"),
        ),
        ("https://tea.example/a/b/src/branch/dev/x", GitAddress("https://tea.example/a/b", page="dev/x")),
        ("https://lab.example/a/b/src/c.git", GitAddress("https://lab.example/a/b/src/c.git")),
        ("git@lab.example:a/b.git#dev", GitAddress("git@lab.example:a/b.git", "dev")),
    ],
)
def test_an_address_is_split(given, address):
    assert parse_address(given) == address


@pytest.mark.parametrize("given", ["/some/typo.git", "./typo", "../typo#main", "~/typo.git", "C:\\typo"])
def test_a_path_that_leads_nowhere_is_called_a_missing_folder(given):
    with pytest.raises(InvalidError, match=r"There is no folder .*typo"):
        parse_address(given)


@pytest.fixture
def kit(tmp_path, user_home):
    """A repository that git takes for one on GitHub, so that nothing leaves the machine."""
    repo = Repository(tmp_path / "host/acme/kit")
    make_skill(repo.path, "skills/notes", body="On main.\n")
    make_skill(repo.path, "skills/other")
    repo.commit()
    repo.git("checkout", "-qb", "next/big")
    make_skill(repo.path, "skills/notes", body="On the branch.\n", files={"references/a.md": "A"})
    repo.commit()
    repo.git("checkout", "-q", "main")
    mapping = f'[url "{(tmp_path / "host").as_uri()}/"]\ninsteadOf = https://github.com/\n'
    (user_home / ".gitconfig").write_bytes(mapping.encode())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "added", "text"),
    [
        (f"{KIT}/tree/main/skills/notes", ["notes"], "On main."),
        (f"{KIT}/blob/next/big/skills/notes/references/a.md", ["notes"], "On the branch."),
        (f"{KIT}#installing", ["notes", "other"], "On main."),
        ("acme/kit#next/big", ["notes", "other"], "On the branch."),
    ],
)
def test_what_a_page_shows_is_installed(cli, kit, given, added, text):
    assert cli("install", given, "--json").json["added"] == added
    assert text in cli("show", "notes").out
    assert cli("update", "acme/kit", "--json").json["current"] == added


@pytest.mark.slow
@pytest.mark.parametrize(("theirs", "default"), [("sha256", "sha1"), ("sha1", "sha256")])
def test_either_hash_works_whatever_the_default(cli, tmp_path, monkeypatch, theirs, default):
    repo = Repository(tmp_path / "kit", f"--object-format={theirs}")
    make_skill(repo.path, "notes")
    commit = repo.commit()
    monkeypatch.setenv("GIT_DEFAULT_HASH", default)
    assert cli("install", repo.url, "--json").json["commit"] == commit
