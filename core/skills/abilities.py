"""What a skill can do: a short list of facts from its files. It judges nothing, and an empty list proves nothing."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ..errors import InvalidError
from ..text.credentials import mask
from ..text.encoding import decode, is_binary, with_line_feeds
from ..text.hazards import hidden_characters
from ..text.phrases import counted, shorten, some
from ..text.quoting import visible
from .document import read_skill, stated
from .links import prose_lines
from .paths import is_markdown, is_script

Kind = Literal[
    "scripts", "hosts", "piped_downloads", "sudo", "credential_paths", "broad_tools", "hidden_text", "unread"
]

_SENTENCES: dict[Kind, str] = {
    "piped_downloads": "Pipes a download into a shell: {}.",
    "sudo": "Uses sudo: {}.",
    "credential_paths": "Names paths of credentials: {}.",
    "broad_tools": "Allows itself any command, in allowed-tools: {}.",
    "hidden_text": "Holds text that a reader would not see: {}.",
    "unread": "Holds programs or archives that were not read: {}.",
}
_SHOWN, _WIDTH = 3, 100

# A pattern that starts with a fixed character is searched many times as fast, so some look behind from there.
_HOST = re.compile(r"://(?:(?<=tp://|ws://)|(?<=tps://|wss://|ssh://))(?:[^\s/@]{1,200}@)?((?:[\w-]++\.)+[\w-]++)")
_GIT_HOST = re.compile(r"git@((?:[\w-]++\.)+[\w-]++):")
# Names that are reserved for examples, this machine, and the namespaces of XML and JSON, which nothing fetches.
_NO_REAL_HOST = re.compile(
    r"(^|\.)(example(\.\w+)?|test|invalid|localhost|w3\.org|json-schema\.org|purl\.org)$|^(127\.|0\.0\.0\.0|schemas\.)"
)
_DOWNLOAD = r"(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(?:\.exe)?\b"
_SHELL = r"(?:(?:ba|z|da|k|fi)?sh|iex|invoke-expression|pwsh|powershell)\b"
_INTERPRETER = r"(?:python[\d.]*|node|perl|ruby|php)(?= -(?:\s|$)| *(?:$|[`;)]))"
_PIPED = re.compile(
    rf"\b{_DOWNLOAD}\s[^\n`]{{1,400}}?(?<!\|)\|\s*(?:(?:sudo|env|-u \w+|-\S+|\w+=\S+) +){{0,6}}(?:/[\w/]+/)?"
    rf"(?:{_SHELL}|{_INTERPRETER})"
    rf"|\b(?:(?:{_SHELL}|eval|source)(?: +-\w+)* +[\"']?[$<]\(|(?:iex|invoke-expression)[ \"&{{$]*\(+)"
    rf"(?:{_DOWNLOAD}|new-object [\w.]*webclient)[^\n`]{{0,400}}",
    re.IGNORECASE | re.MULTILINE,
)
_DOWNLOADERS = ("curl", "wget", "iex", "invoke-", "iwr ", "irm ")
_SUDO = re.compile(r"""sudo(?<![\w-]sudo)(?:[ \t]+|["'], *["'])(?:-u \w+ +|-\w+ +)*["']?[\w./$-]+""")
_CREDENTIAL_FOLDER = re.compile(
    r"\.(?<![\w)\]}$*?.\\]\.)(?:ssh|gnupg|netrc|pgpass|pypirc|git-credentials|aws|azure/|kube/config|docker/config\.json"
    r"|config/(?:gcloud|gh)|credentials\.json|codex/auth\.json|(?<=[~}E]/\.)npmrc|env(?!\.(?:example|sample|template)))\b"
)
_CREDENTIAL_FILES = ("id_rsa", "id_ed25519", "id_ecdsa", "/etc/shadow", "Library/Keychains", "\\.ssh\\", "\\.aws\\")
_BROAD_TOOL = re.compile(
    r"(?<![\w(:-])(?:Bash|Shell|PowerShell)"
    r"(?:\( *(?:(?:sudo|(?:ba|z)?sh|eval|env|python3?|node)[ :]*)?:?\* *\)|(?![\w(]))"
    r"|^\*$",
    re.IGNORECASE,
)
_UNSEEN = re.compile(
    r"<!--(.*?)(?:-->|\Z)|^\[[^\]\n]{1,50}\]: *(?:#|<>) +(.*?)$"
    r"|<(?:div|span|p)\b[^<>]{0,200}?(?:\shidden\b|display: *none|font-size: *0(?![.\d]))[^<>]{0,200}>([^<]*)",
    re.DOTALL | re.MULTILINE,
)
_SIGNS_OF_UNSEEN = ("<!--", "]: #", "]: <>", "<div", "<span", "<p ")
_WORDS_OF_A_SENTENCE = 4
_PACKED = (
    ".exe", ".dll", ".so", ".dylib", ".pyc", ".jar", ".wasm", ".whl", ".zip", ".gz", ".tgz", ".xz", ".7z", ".tar",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Abilities:
    facts: Mapping[Kind, list[str]]
    """What was found of each kind. A kind of which nothing was found is absent."""

    def __bool__(self) -> bool:
        return bool(self.facts)

    def added_to(self, old: "Abilities") -> "Abilities":
        """The facts that an earlier version did not have."""
        new: dict[Kind, list[str]] = {}
        for kind, facts in self.facts.items():
            if added := [fact for fact in facts if fact not in old.facts.get(kind, ())]:
                new[kind] = added
        return Abilities(new)

    @property
    def notable_lines(self) -> list[str]:
        """A sentence for each kind but scripts and hosts, which are in many skills."""
        return [sentence.format(self._some(kind)) for kind, sentence in _SENTENCES.items() if kind in self.facts]

    @property
    def lines(self) -> list[str]:
        parts: list[str] = []
        if scripts := self.facts.get("scripts"):
            parts.append(f"Has {counted(len(scripts), 'script')}: {self._some('scripts')}.")
        if hosts := self.facts.get("hosts"):
            parts.append(f"Names {counted(len(hosts), 'host')}: {self._some('hosts')}.")
        return self.notable_lines + ([" ".join(parts)] if parts else [])

    def _some(self, kind: Kind) -> str:
        return some([visible(_short(fact)) for fact in self.facts[kind]], _SHOWN)


def abilities_of(files: Mapping[str, bytes]) -> Abilities:
    found: dict[Kind, list[str]] = {}
    for file, data in files.items():
        for kind, facts in _facts(file, data).items():
            found.setdefault(kind, []).extend(facts)
    return Abilities({kind: list(dict.fromkeys(facts)) for kind, facts in found.items() if facts})


def _facts(file: str, data: bytes) -> dict[Kind, list[str]]:
    scripts = [file] if is_script(file, data) else []
    # Agents are given a SKILL.md whatever bytes it holds, so a stray one must not empty the list.
    if is_binary(data) and not is_markdown(file):
        may_run = scripts or file.lower().endswith(_PACKED) or not posixpath.splitext(file)[1]
        return {"scripts": scripts, "unread": [file] if may_run else []}
    text = with_line_feeds(decode(data).text)
    is_licence = posixpath.basename(file).upper().startswith(("LICENSE", "LICENCE", "NOTICE"))
    hidden = [*hidden_characters(text), *(f'"{words}"' for words in (_unseen(text) if is_markdown(file) else ()))]
    return {
        "scripts": scripts,
        "hosts": [] if is_licence else _hosts(text.lower()),
        "piped_downloads": list(_piped_downloads(text)),
        "sudo": _SUDO.findall(text),
        "credential_paths": _CREDENTIAL_FOLDER.findall(text) + [path for path in _CREDENTIAL_FILES if path in text],
        "hidden_text": [f"{each} in {file}" for each in hidden],
        "broad_tools": _broad_tools(data) if file.lower() == "skill.md" and "allowed-tools" in text.lower() else [],
    }


def _hosts(text: str) -> list[str]:
    return [host for host in _HOST.findall(text) + _GIT_HOST.findall(text) if not _NO_REAL_HOST.search(host)]


def _piped_downloads(text: str) -> Iterator[str]:
    if _names_a_downloader(text):
        lines = re.sub(r"\\\n|\|\s*\n", lambda end: end[0].strip("\\\n") + " ", text).splitlines()
        for line in filter(_names_a_downloader, lines):
            yield from (mask(" ".join(command.split())) for command in _PIPED.findall(line))


def _names_a_downloader(text: str) -> bool:
    lower = text.lower()
    return any(word in lower for word in _DOWNLOADERS)


def _broad_tools(main: bytes) -> list[str]:
    with suppress(InvalidError):
        return _BROAD_TOOL.findall(stated(read_skill(main, "skill").frontmatter, "allowed-tools"))
    return []


def _unseen(text: str) -> Iterator[str]:
    """The comments and elements that rendered Markdown hides, but for markers of a few plain words."""
    if any(sign in text for sign in _SIGNS_OF_UNSEEN):
        prose = "\n".join(re.sub(r"`[^`]*`", "", line) for _, line in prose_lines(text))
        for hidden in map("".join, _UNSEEN.findall(prose)):
            words = hidden.split()
            is_plain = hidden.isascii() and not (_CREDENTIAL_FOLDER.search(hidden) or _PIPED.search(hidden))
            if len(words) >= _WORDS_OF_A_SENTENCE or (words and not is_plain):
                yield mask(" ".join(words))


def _short(fact: str) -> str:
    """Cuts a long fact in the middle, since its end says what a download is piped to, or which file holds a text."""
    return fact if len(fact) <= _WIDTH else shorten(fact, _WIDTH - 30) + fact[-30:]
