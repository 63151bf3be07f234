"""Untrusted Markdown as HTML that can run nothing and load nothing from elsewhere.

HTML in the text is shown as text, so that a reader sees all that an agent would. What is rendered is then sanitised.
"""

import posixpath
import re
from functools import lru_cache
from urllib.parse import unquote, urlsplit

import anyio.to_thread
import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import find_lexer_class_by_name

from ..core import limits
from ..core.api import unhidden
from .addresses import skill_address

_RENDERED_CHARACTERS = 256 * limits.KIB
# Some of Pygments' many lexers take for ever on crafted text, so only common ones are used, and on short texts.
_HIGHLIGHTED_CHARACTERS = 20_000
_LEXERS = {
    **{name: name for name in ("bash", "css", "diff", "go", "ini", "json", "python", "rust", "sql", "toml", "yaml")},
    **dict.fromkeys(("sh", "shell", "zsh"), "bash"),
    **dict.fromkeys(("js", "mjs", "javascript"), "javascript"),
    **dict.fromkeys(("ts", "typescript"), "typescript"),
    "py": "python",
    "rs": "rust",
    "yml": "yaml",
}
_CLEANER = nh3.Cleaner(
    tags={
        *("p", "br", "hr", "h2", "h3", "h4", "h5", "h6", "em", "strong", "s", "code", "pre", "span", "blockquote"),
        *("ul", "ol", "li", "a", "img", "table", "thead", "tbody", "tr", "th", "td"),
    },
    attributes={
        "a": {"href", "title"},
        "img": {"src", "alt"},
        "ol": {"start"},
        "span": {"class"},
        **{f"h{level}": {"id"} for level in range(2, 7)},
    },
    attribute_filter=lambda tag, name, value: None if name == "src" and not value.startswith("/raw/") else value,
    set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


async def markdown(text: str, skill: str = "", file: str = "") -> Markup:
    """`skill` and `file` say where the text lies, so that its relative links lead to the skill's other files."""
    if len(text) > _RENDERED_CHARACTERS:
        return Markup('<pre tabindex="0">{}</pre>').format(unhidden(text))
    return await anyio.to_thread.run_sync(_rendered, text, skill, file)


async def source(text: str, file: str) -> Markup:
    """A file's text as it is, coloured if its kind is known."""
    return Markup(await anyio.to_thread.run_sync(_highlighted, unhidden(text), file.rpartition(".")[2]))


def _highlighted(code: str, language: str, attributes: str = "") -> str:
    if (name := _LEXERS.get(language.lower())) and len(code) <= _HIGHLIGHTED_CHARACTERS:
        return highlight(code, find_lexer_class_by_name(name)(stripnl=False), HtmlFormatter[str](nowrap=True))
    return escape(code)


_PARSER = MarkdownIt("commonmark", {"html": False, "highlight": _highlighted}).enable(["table", "strikethrough"])


@lru_cache(maxsize=64)
def _rendered(text: str, skill: str, file: str) -> Markup:
    tokens = _PARSER.parse(unhidden(text))
    anchors: set[str] = set()
    for at, token in enumerate(tokens):
        if token.type in ("heading_open", "heading_close"):
            # The screen has the one first-level heading.
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        if token.type == "heading_open" and (anchor := _anchor(tokens[at + 1].content)) not in anchors:
            anchors.add(anchor)
            token.attrs["id"] = anchor
        if token.children:
            token.children = [new for child in token.children for new in _relinked(child, skill, file)]
    return Markup(_CLEANER.clean(_PARSER.renderer.render(tokens, _PARSER.options, {})))


def _anchor(heading: str) -> str:
    return "md-" + re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _relinked(token: Token, skill: str, file: str) -> list[Token]:
    """Leads a link to the skill's own file, and turns an image from elsewhere into a link to it."""
    if token.type == "link_open":
        target = str(token.attrs.pop("href"))
        if target.startswith("#"):
            token.attrs["href"] = f"#{_anchor(unquote(target[1:]))}"
        elif skill and (own := _own_file(target, file)):
            token.attrs["href"] = skill_address(skill, file=own)
        elif re.match(r"https?://|mailto:", target, re.IGNORECASE):
            token.attrs["href"] = target
    elif token.type == "image":
        target = str(token.attrs["src"])
        if not (skill and (own := _own_file(target, file))):
            link = Token("link_open", "a", 1, {"href": target})
            words = Token("text", "", 0, content=f"[image not loaded: {token.content or target[:80]}]")
            return [*_relinked(link, "", ""), words, Token("link_close", "a", -1)]
        token.attrs["src"] = skill_address(skill, "raw", file=own)
    return [token]


def _own_file(target: str, file: str) -> str:
    """The path in the skill that a link of one of its files means. Empty when it leads out."""
    try:
        parts = urlsplit(target)
    except ValueError:
        return ""
    path = posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(parts.path)))
    return "" if parts.scheme or parts.netloc or not parts.path or path.startswith(("/", "..")) else path
