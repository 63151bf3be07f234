"""What `doctor` reports."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Finding:
    path: str
    level: Level
    """An error is something that is not served."""
    message: str
    """The cause and the fix. It never quotes a credential."""
    fixable: bool = False
    """Whether `doctor --fix` mends it."""
