"""What `doctor` reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Level = Literal["error", "warning"]

NAMED = 5
"""How many of a kind one finding names."""

_URGENT = ("credential", "hazard", "client")


@dataclass(frozen=True, slots=True)
class Finding:
    path: str
    level: Level
    """An error is something that is not served."""
    message: str
    """The cause and the fix. It never quotes a credential."""
    fixable: bool = False
    """Whether `doctor --fix` mends it."""
    cause: str = ""
    """A word or two that findings of one kind share, though their messages differ."""


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Puts the most important first: errors, then what endangers or disconnects, and flaws of format last."""

    def rank(finding: Finding) -> tuple[bool, int, bool, str]:
        urgency = _URGENT.index(finding.cause) if finding.cause in _URGENT else len(_URGENT)
        return finding.level != "error", urgency, finding.cause.startswith("format"), finding.path

    return sorted(dict.fromkeys(findings), key=rank)


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Groups the findings that have one cause or one message, and keeps their order."""
    groups: dict[tuple[Level, str], list[Finding]] = {}
    for finding in findings:
        # Each client's trouble has its own cure.
        is_alone = finding.cause in ("", "client")
        groups.setdefault((finding.level, finding.message if is_alone else finding.cause), []).append(finding)
    return list(groups.values())
