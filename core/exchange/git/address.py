"""What a person gives for a repository: a git URL, a folder, `owner/repo`, or a page's address from a browser."""

import os
import re
from dataclasses import dataclass
from urllib.parse import unquote

from ...errors import InvalidError
from .runner import without_login

_REMOTE = re.compile(r"(https?|ssh|git|file)://.|[\w.@-]{2,}:[^:]")
_SHORT = re.compile(r"(?:github:)?(?P<repository>\w[\w-]*/[\w.-]+)(?:[/@](?P<skill>.+?))?/?")
_PATH = re.compile(r"[/\\~]|(\.\.?|[A-Za-z]:)[/\\]")
_WITHOUT_SCHEME = re.compile(r"(\w[\w-]*\.)+[a-z]{2,}/[^/]+/.")
_RAW = re.compile(r"^https://raw\.githubusercontent\.com/([^/]+/[^/]+)/(?:refs/(?:heads|tags)/)?")
_CATALOGUE = re.compile(r"^https://(?:www\.)?skills\.sh/")
# GitLab marks where a project's path ends. On GitHub, Gitea and Bitbucket it has two parts.
_PAGE = re.compile(
    r"(?P<repository>https?://[^/]+/.+?)/-/(?:(?:tree|blob|raw|commits?|tags)/(?P<place>.+)|.*)"
    r"|(?P<short>https?://[^/]+/[^/]+/[^/]+)/(?:tree|blob|raw|src|commits?|releases/tag)"
    r"(?:/(?:branch|tag|commit)(?=/.))?/(?P<rest>.+)"
)


@dataclass(frozen=True, slots=True)
class GitAddress:
    url: str
    """Or the absolute path of a folder."""
    ref: str | None = None
    skill: str = ""
    page: str = ""
    """A ref with a path after it. A branch's name may hold slashes, so only the repository can tell them apart."""
    ref_may_be_anchor: bool = False


def parse_address(given: str) -> GitAddress:
    if os.path.exists(local := os.path.expanduser(given)):
        return GitAddress(os.path.abspath(local))
    text, _, fragment = given.strip().partition("#")
    ref = unquote(fragment) or None
    if ref and os.path.exists(local := os.path.expanduser(text)):
        return GitAddress(os.path.abspath(local), ref)
    if _PATH.match(text):
        raise InvalidError(f"There is no folder {text[:200]!r}.", "Check the path.")
    text = _CATALOGUE.sub("", f"https://{text}" if _WITHOUT_SCHEME.match(text) else text)
    if short := _SHORT.fullmatch(text):
        return GitAddress(f"https://github.com/{short['repository']}", ref, short["skill"] or "")
    if not _REMOTE.match(text) or text.startswith("-") or not text.isprintable():
        raise InvalidError(
            f"{without_login(given)[:200]!r} is neither a git URL nor a folder.",
            "Give one like owner/repo, https://host/team/skills.git or git@host:team/skills.git.",
        )
    if not text.startswith("http"):
        return GitAddress(text, ref)
    text = _RAW.sub(r"https://github.com/\1/raw/", text.partition("?")[0].rstrip("/"))
    text = text.replace("://www.github.com/", "://github.com/")
    if not text.endswith(".git") and (page := _PAGE.fullmatch(text)):
        return GitAddress(page["repository"] or page["short"], page=unquote(page["place"] or page["rest"] or ""))
    return GitAddress(text, ref, ref_may_be_anchor=not text.endswith(".git"))
