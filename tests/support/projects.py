import ast

from support.git import commit_all, git


def make_repository(folder, remote=None):
    """A real git repository with one commit."""
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    commit_all(folder)
    return folder


def skill_text(name, description):
    return f"---\nname: {name}\ndescription: {description} Use when asked to {name}.\n---\n\n{description}\n"


async def teach(agent, word):
    """Saves a `deploy` skill, a memory and a `host/staging` fact for the agent's project, each holding the word."""
    content = skill_text("deploy", f"Deploy the site by the {word} route.")
    await agent.ok("skill_manage", action="create", name="deploy", content=content, scope="project")
    await agent.ok("memory", action="add", content=f"Deploy with {word} only.", scope="project")
    fact = {"type": "host", "key": "staging", "value": f"{word}.internal"}
    await agent.ok("memory", action="add", target="fact", content=fact, scope="project")


async def follow_call(agent, reply, start):
    """Makes the tool call that a reply spells out, given its first characters."""
    line = reply[reply.index(start) :].partition("\n")[0]
    call = ast.parse(line[: line.rindex(")") + 1], mode="eval").body
    return await agent.ok(call.func.id, **{each.arg: ast.literal_eval(each.value) for each in call.keywords})
