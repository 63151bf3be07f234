"""The templates, what they may call, and the static files."""

import hashlib
import re
from datetime import date, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from ..core import limits
from ..core.api import counted, unhidden, word_diff
from ..core.api.browsing import name_of
from ..core.api.sharing.clients import CLIENTS
from ..core.clock import from_epoch, iso
from ..core.errors import Action
from ..core.version import VERSION
from .addresses import address, skill_address
from .charts import bar_chart

_FOLDER = Path(__file__).parent
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_SPANS = (("year", 365 * 86_400), ("month", 30 * 86_400), ("day", 86_400), ("hour", 3600), ("minute", 60))

STATIC = {
    file.name: (file.read_bytes(), _MEDIA_TYPES[file.suffix])
    for file in sorted((_FOLDER / "static").iterdir())
    if file.suffix in _MEDIA_TYPES
}
_STATIC_ADDRESS = "/static/" + hashlib.sha256(b"".join(data for data, _ in STATIC.values())).hexdigest()[:10]
"""It changes with the files, so a browser may keep them for good."""


def render(template: str, **values: object) -> bytes:
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")


def _shown(value: object) -> object:
    """Every text that a template prints has its hidden characters spelled out, unless it is marked `exact`."""
    return unhidden(value) if type(value) is str and not (value.isascii() and value.isprintable()) else value


def _prose(text: object) -> Markup:
    """A message, with what it puts in backticks as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(unhidden(str(text))))))


@pass_context
def _ago(context: Context, time: float | datetime) -> Markup:
    time = time if isinstance(time, datetime) else from_epoch(time)
    seconds: float = (context["now"] - time).total_seconds()
    words = "just now"
    for unit, length in _SPANS:
        if abs(seconds) >= length * (2 if unit in ("year", "month") else 1):
            span = counted(round(abs(seconds) / length), unit)
            words = f"{span} ago" if seconds > 0 else f"in {span}"
            break
    return Markup(f'<time datetime="{iso(time)}" title="{time:%Y-%m-%d %H:%M} UTC">{words}</time>')


def _day(day: date) -> str:
    return f"{day.day} {day:%b}"


def _number(number: int) -> str:
    return f"{number:,}"


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


_TEMPLATES = Environment(
    loader=FileSystemLoader(_FOLDER / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
# Jinja's own types for these two allow only what it ships.
vars(_TEMPLATES)["filters"].update(
    ago=_ago, counted=counted, day=_day, exact=escape, fingerprint=_fingerprint, number=_number, prose=_prose
)
vars(_TEMPLATES)["globals"].update(
    {each.__name__: each for each in (Action, address, bar_chart, name_of, skill_address, word_diff)},
    client_titles={name: client.title for name, client in CLIENTS.items()},
    limits=limits,
    static=_STATIC_ADDRESS,
    version=VERSION,
)
