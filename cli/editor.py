"""Opening a text in the person's editor. What they typed is never deleted unless it was saved."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from ..core.api import decode
from ..core.errors import InvalidError, RefusedError, SkillkeepError
from .output import Output, tell

T = TypeVar("T")


async def edit_text(output: Output, text: str, file_name: str, save: Callable[[str], Awaitable[T]]) -> T | None:
    """Lets the person edit a text, and returns what `save` does with it, or None when they left it as it was.

    When `save` finds the text invalid, a terminal offers the editor again. On any failure the text stays in a file.
    """
    command = _editor(output)
    path = Path(tempfile.mkdtemp(prefix="skillkeep-edit-"), Path(file_name).name)
    path.write_bytes(original := text.encode(errors="replace"))
    is_saved = False
    try:
        while (edited := _run(command, path)) != decode(original).text:
            try:
                result = await save(edited)
                is_saved = True
                return result
            except InvalidError as error:
                if not _wants_to_retry(output, error):
                    raise
        return None
    finally:
        if not is_saved and path.is_file() and path.read_bytes() != original:
            tell(f"Your text is kept in {path}")
        else:
            shutil.rmtree(path.parent, ignore_errors=True)


def _editor(output: Output) -> list[str]:
    named = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not named:
        if not output.interactive:
            raise RefusedError("There is no terminal to edit on.", "Set EDITOR to the program to use.")
        if os.name == "nt":
            return ["notepad"]
        return ["nano" if shutil.which("nano") else "vi"]
    try:
        words = [named] if os.path.isfile(named) else shlex.split(named, posix=os.name != "nt")
    except ValueError as error:
        raise InvalidError(f"The editor {named!r} is not a command: {error}.", "Mend VISUAL or EDITOR.") from error
    program = os.path.expanduser(words[0].strip('"'))
    return [shutil.which(program) or program, *words[1:]]


def _run(command: list[str], path: Path) -> str:
    """Waits for the editor, and returns the text that it left."""
    try:
        if code := subprocess.run([*command, str(path)], check=False).returncode:
            raise RefusedError(f"The editor ended with the exit code {code}, so nothing was saved.")
        return decode(path.read_bytes()).text
    except OSError as error:
        raise RefusedError(
            f"Cannot edit with {command[0]}: {error.strerror}.", "Set EDITOR to a program, such as `code --wait`."
        ) from error


def _wants_to_retry(output: Output, error: SkillkeepError) -> bool:
    if not output.interactive or output.yes:
        return False
    try:
        output.confirm(f"{error} Edit it again?")
    except RefusedError:
        return False
    return True
