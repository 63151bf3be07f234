"""What lies where in a home. Paths are relative to it, with forward slashes."""

import re
from collections.abc import Iterable
from typing import Literal

from ..config import CONFIG_FILE

HOME, ARCHIVE, BUNDLED = "skills", "archive", "bundled"
"""The roots that have names. A read-only root is named by its path."""
WRITABLE_ROOTS = (HOME, ARCHIVE)

MEMORIES, GUIDANCE, DREAMS, REPORTS, SCENARIOS = "memories", "guidance", "dreams", "reports", "scenarios"
DATABASE = "skillkeep.db"
QUERIES = "queries.db"
"""What agents searched for. It is in no backup."""
TOKENS_NEEDED = ".tokens-needed"
"""An empty file that keeps HTTP shut when the database, and every token in it, is lost."""
MODEL_FOLDER = ".skillkeep-model"
"""The empty folder in which an agent program runs when it stands in for a model."""
SYNC = "sync"
"""The folder with the address of the remote, and our git repository. It is in no backup."""

TEXT_FOLDERS = (MEMORIES, GUIDANCE)
"""The folders whose files are written by changes and belong to no skill."""
FIRST_FOLDERS = (*WRITABLE_ROOTS, *TEXT_FOLDERS, DREAMS)
"""The folders that a new home starts with."""
MANAGED_FOLDERS = (*FIRST_FOLDERS, REPORTS)
"""The folders that Skillkeep writes. A dream reads them only when they are named."""
PROJECTS_FILE, CUES_FILE = "projects.toml", "cues.txt"
CONTENT = (CONFIG_FILE, PROJECTS_FILE, CUES_FILE, *MANAGED_FOLDERS, SCENARIOS)
"""All that a backup holds besides the database."""

MemoryTarget = Literal["memory", "user", "fact"]
MEMORY_FILES: dict[MemoryTarget, str] = {
    "memory": f"{MEMORIES}/MEMORY.md",
    "user": f"{MEMORIES}/USER.md",
    "fact": f"{MEMORIES}/facts.jsonl",
}
PROJECT_TARGETS: tuple[MemoryTarget, ...] = ("memory", "fact")
"""What a project has of its own. A profile is about a person, so a project has none."""
TOKEN_PROFILES = f"{MEMORIES}/tokens"
"""Holds a folder for each token below `owner` that has saved a profile."""

WriteScope = Literal["global", "project"]


def project_folder(project: str) -> str:
    """The folder of a project in skills/ and in memories/, which is also the start of its skills' ids."""
    return f"@{project}"


def project_in(id: str) -> str | None:
    """`blog` of `@blog/deploy`. Only projects.toml tells whether there is such a project."""
    return id[1 : id.index("/")] if id.startswith("@") and "/" in id else None


def projects_in(text: str) -> list[str]:
    """The same for each id or path in a text, such as `@blog/deploy` or `memories/@blog/MEMORY.md`."""
    return re.findall(r"@([^@/\s]+)/", text)


def checkout_roots(project: str, checkout: str) -> str:
    """How the names start of the roots that hold one checkout's own skills."""
    return f"{project_folder(project)}/{checkout}//"


def is_checkout_root(root: str) -> bool:
    return root.startswith("@")


def checkout_of(root: str) -> tuple[str, str]:
    """The project's category and the checkout's folder, from the name of a checkout's root."""
    category, _, folder = root.rpartition("//")[0].partition("/")
    return category, folder


def memory_path(target: MemoryTarget, holder: str | None = None) -> str:
    """The global file, or a holder's: the project whose memory or facts it is, or the token whose profile it is."""
    file = MEMORY_FILES[target]
    if not holder:
        return file
    folder = f"{TOKEN_PROFILES}/{holder}" if target == "user" else f"{MEMORIES}/{project_folder(holder)}"
    return folder + file.removeprefix(MEMORIES)


def memory_files(projects: Iterable[str], profile: str | None = None) -> list[tuple[MemoryTarget, str | None]]:
    """The target and the holder of each memory file: those of these projects, then the global ones and one profile."""
    own: list[tuple[MemoryTarget, str | None]] = [(target, name) for name in projects for target in PROJECT_TARGETS]
    return own + [(target, profile if target == "user" else None) for target in MEMORY_FILES]


def profile_holder(path: str) -> str | None:
    """The token in whose folder a path lies, if it lies in one."""
    return path.split("/")[2] if path.startswith(f"{TOKEN_PROFILES}/") else None


def memory_holder(path: str) -> str | None:
    return memory_project(path) or profile_holder(path)


def memory_project(path: str) -> str | None:
    """The project whose memory or facts a path is, if it is a project's."""
    return project_in(path.removeprefix(f"{MEMORIES}/")) if is_memory(path) else None


def is_memory(path: str) -> bool:
    return path.startswith(f"{MEMORIES}/")


def memory_target(path: str) -> MemoryTarget | None:
    """Which of the memory files a path is, if it is one."""
    holder = memory_holder(path)
    return next((target for target in MEMORY_FILES if memory_path(target, holder) == path), None)
