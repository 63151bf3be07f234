"""The one door to the core. A front end holds a `Session`, calls one method, and renders the value that comes back.

This file exports what is cheap to import. The values of each other part of a session lie in that part's file.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ..library.callers.access import PERSON, Actor
from ..library.overview.index_layout import skill_line
from ..library.projects.registry import Project
from ..store.layout import MemoryTarget, WriteScope
from ..store.records import PLATFORM, Change, Origin, Skill
from ..text.encoding import decode
from ..text.phrases import counted, shorten, some, tool_call
from ..text.quoting import bullet, continued, one_line, passage, tagged, unhidden, visible
from .session import Session, open_session

if TYPE_CHECKING:
    from ..changes.operations import (
        CopyOperation,
        GuidanceOperation,
        LifecycleOperation,
        MemoryOperation,
        MoveOperation,
        Operation,
        SkillOperation,
    )
    from ..dreams.records import Evidence, Idea, Proposal, Staged
    from ..dreams.report import grounds
    from ..library.notice import Waiting
    from ..library.overview.gather import Overview
    from ..library.view import PUT_AWAY, OpenFile
    from ..skills.arguments import takes_single_words, with_arguments
    from ..text.word_diff import word_diff

__all__ = [
    "PERSON",
    "PLATFORM",
    "PUT_AWAY",
    "Actor",
    "Change",
    "CopyOperation",
    "Evidence",
    "GuidanceOperation",
    "Idea",
    "LifecycleOperation",
    "MemoryOperation",
    "MemoryTarget",
    "MoveOperation",
    "OpenFile",
    "Operation",
    "Origin",
    "Overview",
    "Project",
    "Proposal",
    "Session",
    "Skill",
    "SkillOperation",
    "Staged",
    "Waiting",
    "WriteScope",
    "bullet",
    "continued",
    "counted",
    "decode",
    "grounds",
    "one_line",
    "open_session",
    "passage",
    "shorten",
    "skill_line",
    "some",
    "tagged",
    "takes_single_words",
    "tool_call",
    "unhidden",
    "visible",
    "with_arguments",
    "word_diff",
]

_LATE = {
    "..changes.operations": (
        "CopyOperation GuidanceOperation LifecycleOperation MemoryOperation MoveOperation Operation SkillOperation"
    ),
    "..dreams.records": "Evidence Idea Proposal Staged",
    "..dreams.report": "grounds",
    "..library.notice": "Waiting",
    "..library.overview.gather": "Overview",
    "..library.view": "PUT_AWAY OpenFile",
    "..skills.arguments": "takes_single_words with_arguments",
    "..text.word_diff": "word_diff",
}
"""The modules that a prompt hook does not need, with the names that each gives."""


def __getattr__(name: str) -> object:
    """Imports a value when it is first used."""
    for module, names in _LATE.items():
        if name in names.split():
            return getattr(import_module(module, __name__), name)
    raise AttributeError(name)
