import pytest

SKILLS = {
    "ops/blog-deploy": "Deploy the Hugo blog to the production bucket and purge the CDN cache.",
    "ops/kubernetes-debugging": "Find out why Kubernetes pods crash or stay pending.",
    "data/postgres-backup": "Back up and restore PostgreSQL databases with pg_dump.",
    "data/spreadsheets": "Clean up Excel workbooks and CSV exports.",
    "code/review": "Look over a pull request.",
}


@pytest.fixture
def skills(make_skill, cli):
    """A few skills, indexed."""
    for id, description in SKILLS.items():
        make_skill(id, description, "Do it with care.\n")
    cli("search", "anything")


@pytest.fixture
def stored(home):
    """stored("word") lists the files of the home that hold a text."""
    return lambda text: [path.name for path in home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
