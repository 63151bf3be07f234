"""The programs that `[model] client` may name."""

from .base import Program
from .claude_code import ClaudeCode
from .codex import Codex
from .gemini import Gemini

PROGRAMS: dict[str, type[Program]] = {"claude-code": ClaudeCode, "codex": Codex, "gemini": Gemini}
