"""The `skillkeep` program: runs one command, and turns whatever goes wrong into a message and an exit code."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from ..core.clock import Clock, system_clock
from ..core.errors import SkillkeepError
from .spellings import command_first


def main(argv: Sequence[str] | None = None, clock: Clock = system_clock) -> int:
    _prepare_streams()
    words = sys.argv[1:] if argv is None else argv
    if argv is None:
        # A start is all imports, which leave no garbage. `long_lived_imports` switches collection on again.
        gc.disable()
    if _is_hook(words):
        return _hook(words, clock, is_whole_process=argv is None)
    from .output import tell

    try:
        return _run(words, clock)
    except SkillkeepError as error:
        problem = error.worded(str)
    except UnicodeEncodeError:
        problem = "An argument or a file's name holds bytes that are not UTF-8. Retype it, or rename the file."
    except OSError as error:
        problem = f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    tell(f"skillkeep: {problem}")
    return 1


def _prepare_streams() -> None:
    """Makes the streams UTF-8 whatever the locale. One that was closed before the start becomes an empty one."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace" if mode == "r" else "backslashreplace")


def _is_hook(argv: Sequence[str]) -> bool:
    words = command_first(list(argv), ())
    return words[:1] == ["hook"] and not {"--help", "-h"} & set(words)


def _hook(argv: Sequence[str], clock: Clock, is_whole_process: bool) -> int:
    """Runs before every prompt, so it imports nothing that the other commands need."""
    from .hook import run_hook

    run_hook(argv, clock)
    if is_whole_process:
        # All is written and closed. Taking the interpreter apart would only keep the prompt waiting.
        os._exit(0)
    return 0


def _run(argv: Sequence[str], clock: Clock) -> int:
    from .app import build_app

    try:
        return build_app().main(argv, "skillkeep", obj=clock)
    except SystemExit as stop:
        return int(stop.code or 0)
    except BaseExceptionGroup as group:
        # A task group wraps what its task raised.
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]  # pyright: ignore[reportUnknownVariableType, reportUnknownMemberType]
        if isinstance(error, KeyboardInterrupt):
            return 130
        raise error from None
