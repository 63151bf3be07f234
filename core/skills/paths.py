"""The paths that a skill's text names, and where the files that it shared with its neighbours lie once it has moved.

A skill keeps its bytes. What it named outside its folder is copied into `_shared/`, at a place that follows from the
path alone: `../../NOTES.md` is `_shared/up2/NOTES.md`, and `${CLAUDE_PLUGIN_ROOT}/bin/x` is `_shared/root/bin/x`.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote

from .links import links

SHARED = "_shared"
ROOT = f"{SHARED}/root"
"""Stands for the top of the plugin or repository that the skill came from."""
FOLDER_VARIABLE = re.compile(r"\$\{(?:CLAUDE|HERMES)_SKILL_DIR\}|(?<![${])\{baseDir\}")

_ROOT_VARIABLE = r"\$\{(?:[A-Z]+_)?PLUGIN_ROOT\}|\$CLAUDE_PLUGIN_ROOT\b|\$\{extensionPath\}"
_STEP = r"(?:/[\w.@+%-]++)"
_PATH = re.compile(
    rf"(?:(?P<own>{FOLDER_VARIABLE.pattern})|(?P<root>{_ROOT_VARIABLE}))(?P<rest>{_STEP}*+)"
    rf"|(?<![\w.+%/:~$}}-])(?:~|\"\$\{{?HOME\}}?\"|\$\{{\w++\}}|\$\w++|[\w.+-]++)?{_STEP}++"
    r"|(?<![\w.\\])(?:~|%\w++%|\$(?:env:)?\w++|[A-Z]:)(?:\\[\w.@+-]++){3,}+"
)
_JOINED_TO_HOME = re.compile(r"""(?i:home(?:dir|_dir)?)(?:\(\))?((?: *[/,] *["'][\w./-]+["'])+)""")
_MAY_HOLD_A_PATH = re.compile(r"[/{$\\]")
# A script finds its own folder first, as in `$HERE/../lib` or `$(dirname "$0")/../lib`.
_FROM_HERE = re.compile(r"^(?:\$\{?\w+\}?)?/(?=\.\./)")
_ENTERING = re.compile(r"(?:\bcd |=)[\"']?$")
_UPWARD = re.compile(r"(?:\.\.(?:/|$))+")
_SHARED_ABOVE = re.compile(rf"^{SHARED}/up(\d\d?)/")
_SCRIPTS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1", ".bat", ".cmd")


class Mention(NamedTuple):
    written: str
    start: Literal["file", "own", "root", "old"]
    """Where the path starts: at the file that holds it, at the skill's folder, at its plugin's, or at a fixed place."""
    path: str
    is_link: bool = False
    is_entered: bool = False
    """The text changes into it, or keeps it in a variable."""

    @property
    def leads_up(self) -> bool:
        return posixpath.normpath(self.path).startswith("..")

    @property
    def is_pointer(self) -> bool:
        """Whether it is surely meant as a path of the skill or beside it, which a bare `src/main.py` need not be."""
        return self.is_link or self.start != "file" or self.leads_up

    @property
    def needs_old_home(self) -> bool:
        """Whether a script that holds this path works only where a client had installed its skill."""
        return "PLUGIN_ROOT" in self.written or (self.start == "old" and self.path[0] in "~$/")


@lru_cache(maxsize=64)
def mentions(text: str, markdown: bool = True) -> tuple[Mention, ...]:
    """All that could be a path in a text, once each. Much of it is not, so look whether it leads to a file."""
    found = {link: _plain(link)._replace(is_link=True) for link in (links(text) if markdown else ())}
    if not markdown and "skills" in text:
        # A program builds a path from parts, as in `Path.home() / ".claude" / "skills"`.
        text = _JOINED_TO_HOME.sub(lambda match: " ~" + re.sub(r"""[ /,"']+""", "/", match[1]), text)
    words = filter(_MAY_HOLD_A_PATH.search, text.replace("cd ", "cd=").split())
    for match in _PATH.finditer(re.sub(r'(?<!HOME)\}"/', "}/", "\n".join(words))):
        mention = _mention(match)
        if mention.is_entered or not (mention.written in found or mention.written.removeprefix("./") in found):
            found[mention.written] = mention
    return tuple(found.values())


def rewritten(text: str, new_path: Callable[[Mention], str | None]) -> str:
    """The text with each path replaced by the one that `new_path` gives, if it gives one."""

    def replace(match: re.Match[str]) -> str:
        mention = _mention(match)
        return (new_path(mention) or mention.written) + match[0][len(mention.written) :]

    def replace_spaced(match: re.Match[str]) -> str:
        return new_path(_plain(match[0])) or match[0]

    return re.sub(r"(?<=\]\(<)\.\./[^<>\n#]* [^<>\n#]*", replace_spaced, _PATH.sub(replace, text))


def readings(mention: Mention, file: str, names: Collection[str]) -> Iterator[str]:
    """What a mention in one of a skill's files may mean, as paths from the skill's old folder, the likeliest first.

    `names` are those that the skill's folder may have had.
    """
    path = posixpath.normpath(mention.path or ".")
    if mention.start == "own":
        yield path
    elif mention.start == "root":
        yield from () if mention.leads_up else [posixpath.normpath(f"{ROOT}/{path}")]
    elif mention.start == "file":
        yield posixpath.normpath(posixpath.join(posixpath.dirname(_before_landing(file)), path))
        yield path
        yield from () if mention.leads_up else [f"{ROOT}/{path}"]
    else:
        parts = path.split("/")
        yield from (rest for name, rest in skill_folders_in(path) if name in names)
        if "skills" in parts[:-1]:
            name, *rest = parts[parts.index("skills") + 1 :]
            yield "/".join(["..", name, *rest])
            yield from ["/".join([ROOT, *rest])] if rest else ()
        if path[0] not in "~$/":
            yield path


def skill_folders_in(path: str) -> Iterator[tuple[str, str]]:
    """Each part of a fixed path that could be a skill's folder, with the path that follows it."""
    parts = posixpath.normpath(path).split("/")
    for at, part in enumerate(parts):
        rest = parts[at + 1 :]
        if any("skill" in above for above in parts[:at]) or (at and rest[:1] == ["scripts"]):
            yield part, "/".join(rest) or "."


def landing(path: str) -> str:
    """Where a skill keeps what lay at a path from its old folder."""
    if upward := _UPWARD.match(path):
        return f"{SHARED}/up{upward[0].count('..')}/{path[upward.end() :]}".rstrip("/")
    return path


def is_markdown(file: str) -> bool:
    return file.lower().endswith((".md", ".mdx", ".markdown"))


def is_script(file: str, data: bytes) -> bool:
    return file.lower().endswith(_SCRIPTS) or data.startswith(b"#!")


def is_lfs_pointer(data: bytes) -> bool:
    """Whether a file is the few lines that Git LFS leaves in place of its content."""
    return len(data) < 1024 and data.startswith(b"version https://git-lfs.") and b"\noid " in data


def _before_landing(file: str) -> str:
    return _SHARED_ABOVE.sub(lambda match: "../" * int(match[1]), file)


def _mention(match: re.Match[str]) -> Mention:
    # A sentence's full stop is no part of the path.
    written = match[0] if match[0].endswith("/..") else match[0].rstrip(".")
    if variable := match["own"] or match["root"]:
        return Mention(written, "own" if match["own"] else "root", unquote(written[len(variable) + 1 :]))
    is_entered = bool(_ENTERING.search(match.string[max(0, match.start() - 5) : match.start()]))
    if "\\" in written:
        return Mention(written, "old", "/" + written.partition("\\")[2].replace("\\", "/"), is_entered=is_entered)
    plain = _plain(written.replace('"', ""))
    return plain._replace(written=written, path=unquote(plain.path), is_entered=is_entered)


def _plain(written: str) -> Mention:
    path = _FROM_HERE.sub("", written)
    is_fixed = path[:1] in "~$/" or ("/skills/" in f"/{path}" and not path.startswith("../"))
    return Mention(written, "old" if is_fixed else "file", path)
