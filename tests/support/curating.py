"""Skills that the curator looks after, and answers that a model might give about them."""

from skillkeep.core.changes.operations import LifecycleOperation, SkillOperation
from skillkeep.core.changes.writer import write
from skillkeep.core.library.callers.access import PERSON, Actor
from support.skills import skill_text

AGENT = Actor("agent", "test-agent")

DEPLOY = """# Deploy the blog

1. Build the site with Hugo, and check that the public folder is not empty.
2. Upload it to the bucket.

```sh
hugo --minify && rsync -a public/ blog:/srv/www
```
"""
PURGE = """3. Purge the cache with [the script](scripts/purge.sh), as https://example.com/cdn explains.

```sh
sh scripts/purge.sh --all
```
"""
LOGO = b"\x89PNG\r\n\x1a\n\0\0\0logo"


async def save(library, id, description=None, body=None, files=None, **fields):
    """Creates a skill as an agent does."""
    category, _, name = id.rpartition("/")
    content = skill_text(name, description, body, **fields)
    operations = [SkillOperation(action="create", name=name, category=category or None, content=content)]
    operations += [
        SkillOperation(action="write_file", name=id, file_path=path, file_content=text)
        for path, text in (files or {}).items()
    ]
    await write(library, AGENT, operations)


async def as_person(library, action, *names, **more):
    await library.fresh(force=True)
    await write(library, PERSON, [LifecycleOperation(action=action, name=name, **more) for name in names])


async def save_twins(library):
    """blog-deploy, and ship-blog, which has one more step and its script."""
    description = "Deploy the Hugo blog to the production bucket."
    await save(library, "blog-deploy", description, DEPLOY)
    await save(library, "ship-blog", description, f"{DEPLOY}\n{PURGE}", {"scripts/purge.sh": "#!/bin/sh\ncdn purge\n"})


def merge(source="ship-blog", target="blog-deploy", addition=PURGE, **more):
    said = {"reason": "Both deploy the blog.", "source": source, "target": target, "addition": addition, **more}
    return {"merges": [said], "fixes": []}


def fix(skill, old, new):
    return {"merges": [], "fixes": [{"reason": "It was wrong.", "skill": skill, "old": old, "new": new}]}


NOTHING = {"merges": [], "fixes": []}


def configure(home, model=None, more="", **curator):
    lines = [f"{key} = {str(value).lower()}" for key, value in curator.items()]
    text = "\n".join([more, "[curator]", *lines, model.config() if model else ""])
    (home / "config.toml").write_text(text, encoding="utf-8")


async def states(library):
    skills = await library.skills(archived=True, hidden=True)
    return {skill.id: skill.state for skill in skills if skill.origin != "bundled"}
