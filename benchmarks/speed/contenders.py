"""How each server is installed, started and asked."""

import os
import subprocess
import sys
import venv
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from .client import Server

_HERE = Path(__file__).parent
PROJECT = _HERE.resolve().parents[1]
_QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_SHOW_SERVER_BANNER": "false", "DO_NOT_TRACK": "1"}


@dataclass(frozen=True)
class Contender:
    name: str
    arguments: tuple[str, ...]
    """For its Python. `{skills}` is the library."""
    view: Callable[[Server, str], str]
    search: Callable[[Server, str], str] | None = None
    """Those that search keep an index, so their first start differs from later ones."""
    requirements: tuple[str, ...] = ()

    def python(self, cache: Path) -> Path:
        return cache / f"peer-{self.name}" / "bin" / "python" if self.requirements else Path(sys.executable)

    def install(self, cache: Path) -> None:
        done = cache / f"peer-{self.name}" / "installed.txt"
        wanted = "\n".join(self.requirements)
        if wanted and not (done.exists() and done.read_text(encoding="utf-8") == wanted):
            venv.create(done.parent, clear=True, with_pip=True, symlinks=True)
            pip = [self.python(cache), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*pip, *self.requirements], check=True)
            done.write_text(wanted, encoding="utf-8")

    def start(self, cache: Path, scratch: Path, skills: Path, cpu: bool) -> Server:
        """`scratch` is its user's home, and all that it remembers between starts."""
        if not scratch.exists():
            (scratch / ".skillkeep").mkdir(parents=True)
            (scratch / ".skillkeep" / "skills").symlink_to(skills)
        environment = {"PATH": os.defpath, "HOME": str(scratch), "SKILLPORT_SKILLS_DIR": str(skills), **_QUIET}
        arguments = [argument.replace("{skills}", str(skills)) for argument in self.arguments]
        return Server([str(self.python(cache)), *arguments], environment, scratch, cpu)


SKILLKEEP = Contender(
    "Skillkeep",
    ("-m", "skillkeep", "serve"),
    view=lambda server, id: server.call("skill_view", name=id),
    search=lambda server, task: server.call("skill_search", query=task),
)
RELEASE = replace(SKILLKEEP, name="release", requirements=(f"git+{PROJECT.as_uri()}@ddb9a27",))
OURS = (SKILLKEEP, RELEASE)
BARE = Contender("bare", (str(_HERE / "serve_bare.py"),), view=lambda server, id: server.call("nothing"))
SKILLPORT = Contender(
    "skillport",
    ("-c", "from skillport.interfaces.mcp.cli import main; main()"),
    view=lambda server, id: server.call("load_skill", skill_id=id),
    search=lambda server, task: server.call("search_skills", query=task),
    requirements=("skillport-mcp==1.1.2", "lancedb==0.26.1", "fastmcp==4.2.10"),
)
FASTMCP = Contender(
    "fastmcp",
    (str(_HERE / "serve_fastmcp.py"), "{skills}"),
    view=lambda server, id: server.request("resources/read", {"uri": f"skill://{id}/SKILL.md"})["contents"][0]["text"],
    requirements=("fastmcp==4.2.10",),
)
PEERS = (RELEASE, SKILLPORT, FASTMCP)
