"""What lies where in a home. Paths are relative to it, with forward slashes."""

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

TEXT_FOLDERS = (MEMORIES, GUIDANCE)
"""The folders whose files are written by changes and belong to no skill."""
FIRST_FOLDERS = (*WRITABLE_ROOTS, *TEXT_FOLDERS, DREAMS)
"""The folders that a new home starts with."""
MANAGED_FOLDERS = (*FIRST_FOLDERS, REPORTS)
"""The folders that Skillkeep writes. A dream reads them only when they are named."""
CONTENT = (CONFIG_FILE, *MANAGED_FOLDERS, SCENARIOS)
"""All that a backup holds besides the database."""

MemoryTarget = Literal["memory", "user", "fact"]
MEMORY_FILES: dict[MemoryTarget, str] = {
    "memory": f"{MEMORIES}/MEMORY.md",
    "user": f"{MEMORIES}/USER.md",
    "fact": f"{MEMORIES}/facts.jsonl",
}


def is_memory(path: str) -> bool:
    return path.startswith(f"{MEMORIES}/")


def memory_target(path: str) -> MemoryTarget | None:
    """Which of the memory files a path is, if it is one."""
    return next((target for target, file in MEMORY_FILES.items() if file == path), None)
