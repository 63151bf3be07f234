"""The page's addresses. A skill's id may hold any character, so each is made here."""

from urllib.parse import quote, urlencode, urlsplit

from ..core.api import Skill
from ..core.api.browsing import name_of


def address(path: str, **query: object) -> str:
    """A path with those of the parameters that are not empty."""
    given = urlencode({name: value for name, value in query.items() if value}, errors="replace")
    return f"{path}?{given}" if given else path


def skill_address(skill: Skill | str, screen: str = "skills", **query: object) -> str:
    name = skill if isinstance(skill, str) else name_of(skill)
    return address(f"/{screen}/{quote(name, safe='/@', errors='replace')}", **query)


def local(url: str) -> str:
    """The path and query of an address, in a form that no browser takes for another site."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "/"
    return "/" + parts.path.lstrip("/\\") + (f"?{parts.query}" if parts.query else "")
