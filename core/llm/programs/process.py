"""Runs a program to its end, and leaves none of its processes behind when it is given up on."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import anyio
from anyio.abc import Process

_MOST_BYTES = 8_000_000


class Ended(NamedTuple):
    code: int | None
    """None when its time ran out, and it was stopped."""
    stdout: str
    stderr: str


async def run_to_end(command: Sequence[str], text: str, folder: Path, env: Mapping[str, str], seconds: float) -> Ended:
    """Gives the program `text` as its input. Its streams are files, which cannot fill up or be held open."""
    with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
        stdin.write(text.encode("utf-8", "replace"))
        stdin.seek(0)
        process = await anyio.open_process(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd=folder,
            env=env,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        code = None
        try:
            with anyio.move_on_after(seconds):
                code = await process.wait()
        finally:
            if process.returncode is None:
                with anyio.CancelScope(shield=True):
                    await _kill_all(process)
        return Ended(code, _text_of(stdout), _text_of(stderr))


async def _kill_all(process: Process) -> None:
    """Ends the program's children too, since the installed command is often only a launcher."""
    with suppress(OSError):
        if sys.platform == "win32":
            await anyio.run_process(["taskkill", "/F", "/T", "/PID", str(process.pid)], check=False)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(OSError):
        process.kill()
    await process.wait()


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MOST_BYTES).decode("utf-8", "replace")
