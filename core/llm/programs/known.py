"""The programs that `[model] client` may name."""

from .base import Program
from .claude_code import ClaudeCodeProgram
from .codex import CodexProgram
from .gemini import GeminiProgram

PROGRAMS: dict[str, type[Program]] = {"claude-code": ClaudeCodeProgram, "codex": CodexProgram, "gemini": GeminiProgram}
