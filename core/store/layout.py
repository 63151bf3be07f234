"""What lies where in a home. Paths are relative to it, with forward slashes."""

from typing import Literal

from ..config import CONFIG_FILE

HOME, ARCHIVE, BUNDLED = "skills", "archive", "bundled"
"""The roots that have names. A read-only root is named by its path."""
WRITABLE_ROOTS = (HOME, ARCHIVE)

MEMORIES, GUIDANCE, DREAMS, REPORTS, SCENARIOS = "memories", "guidance", "dreams", "reports", "scenarios"
DATABASE = "skillkeep.db"

TEXT_FOLDERS = (MEMORIES, GUIDANCE)
"""They hold the files that changes write and that belong to no skill."""
FIRST_FOLDERS = (*WRITABLE_ROOTS, *TEXT_FOLDERS, DREAMS)
"""A new home starts with these."""
MANAGED_FOLDERS = (*FIRST_FOLDERS, REPORTS)
"""Skillkeep writes these, so it never learns from them unasked."""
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
