"""What each kind of credential looks like, and what tells a real one from a placeholder."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple


class CredentialRule(NamedTuple):
    kind: str
    signs: str
    """Lower-case strings, separated by `|`. The pattern is tried only near one of them."""
    pattern: str
    """A regular expression whose one group is the credential."""
    is_real: Callable[[str], bool]
    one_line: bool = True


_PLACEHOLDER = (
    r"(?i)example|sample|placeholder|your|change[-_]?(?:me|this|it)|replace|redacted|dummy|fake|insert|[-_]here"
    r"|x{5}|0{8}|\*{3}|\.{3}|…"
)
_STAND_IN = r"(?i)p[a@]ss|pwd|secret|token|key|test|mock|demo|admin|1234|abcd|qwerty|hunter2"
_CODE = r"^[$%@~/.\\-]|[<>{}()\[\]\\]|://|^[A-Za-z_]\w{0,23}(?:\.[A-Za-z_]\w{0,23})++$|^[A-Z0-9]++(?:_[A-Z0-9]++)++$"
_WORDS = r"(?:[A-Z]?[a-z]{2,18}+(?![a-z])|[A-Z]{2,18}+(?![A-Z])|v?\d{1,4}+|[-_./:+ ])++"
# The sample that every tutorial prints: subject 1234567890, name John Doe.
_SAMPLE_CLAIMS = "eyJzdWIiOiIxMjM0NTY3ODkwIiwibmFtZSI6IkpvaG4gRG9lIi"


def _is_issued(value: str) -> bool:
    """Whether a token is real, where its prefix already says what it is."""
    is_name = re.fullmatch(r"[a-z]++(?:[_-][a-z]++){2,}|[A-Za-z]+_[A-Z]+_[A-Z_]+", value)
    return not (is_name or re.search(_PLACEHOLDER, value))


def _is_key(value: str) -> bool:
    """Whether a token is real, where its prefix could also start a name, as in `sk-learn-model-selection`."""
    return _is_issued(value) and not re.fullmatch(_WORDS, value)


def _without_full_stop(value: str) -> str:
    return value if value.endswith("..") else value.removesuffix(".")


def _is_random(value: str) -> bool:
    """Whether a value is real, where only its place marks it as a credential."""
    value = _without_full_stop(value)
    if len(value) < 16 or not value.isascii() or not _is_key(value) or re.search(_CODE, value.lstrip("/")):
        return False
    if re.search(r"(?i)^0x[0-9a-f]{40}$|12345|abcde|abc123", value):
        return False
    kinds = [0 if c.isdigit() else 1 if c.islower() else 2 if c.isupper() else 3 for c in value[:200]]
    return sum(a != b and 3 not in (a, b) for a, b in pairwise(kinds)) >= len(kinds) / 5


def _is_password(value: str) -> bool:
    value = _without_full_stop(value)
    if _is_random(value):
        return True
    if len(value) < 8 or not value.isascii() or any(re.search(p, value) for p in (_PLACEHOLDER, _CODE, _STAND_IN)):
        return False
    is_term = re.fullmatch(
        r"[a-z]+\d*|[a-z0-9]++(?:[-_/][a-z0-9]++)++|(?i:argon2|pbkdf2|sha-?\d|base64|aes-?\d|1p).*", value
    )
    return not is_term and bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))


def _is_key_block(value: str) -> bool:
    return not re.search(r"(?i)x{12}", value)


def _is_signed(value: str) -> bool:
    return _is_issued(value[-40:]) and _SAMPLE_CLAIMS not in value


def _prefixed(kind: str, prefixes: str, rest: str, is_real: Callable[[str], bool] = _is_key) -> CredentialRule:
    choice = "|".join(map(re.escape, prefixes.split("|")))
    return CredentialRule(kind, prefixes.lower(), rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))((?:{choice}){rest})", is_real)


_ASSIGNED = r"""[\\"'`*]{0,3}+(?:[ \t]{0,8}+(?:=>|:=|[:=])|[ \t]is:?[ \t])[ \t*]{0,8}+\\?["'`]?"""
_KEY_END = r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = (
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[\s>\"',+]|\\[rn]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}+){0,200}+[A-Za-z0-9+/]{16}"
    rf"(?:[A-Za-z0-9+/=\s>\\\"',]{{0,20000}}+{_KEY_END}|(?:[A-Za-z0-9+/=]|(?:\s|\\n){{1,40}}+(?=[A-Za-z0-9+/=]{{16}}))*+))"
)

RULES = (
    CredentialRule("private key", "private key", _PRIVATE_KEY, _is_key_block, one_line=False),
    _prefixed("AWS access key", "AKIA|ASIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])", _is_issued),
    _prefixed("GitHub token", "ghp_|gho_|ghu_|ghs_|ghr_", r"[A-Za-z0-9]{30,}+", _is_issued),
    _prefixed("GitHub token", "github_pat_", r"\w{40,}+"),
    _prefixed("GitLab token", "glpat-|glrt-|gldt-", r"[\w-]{20,}+"),
    _prefixed("API key", "sk-", r"(?<![\w-]-sk-)[A-Za-z0-9_-]{20,}+"),
    _prefixed("Stripe key", "sk_live_|sk_test_|rk_live_|whsec_", r"[A-Za-z0-9]{20,}+", _is_issued),
    _prefixed("Slack token", "xoxb-|xoxp-|xoxa-|xoxs-|xoxr-|xapp-", r"\d[A-Za-z0-9-]{18,}+", _is_issued),
    _prefixed("Google key", "AIza|GOCSPX-|ya29.", r"[\w-]{28,}+"),
    _prefixed("SendGrid key", "SG.", r"[\w-]{20,24}+\.[\w-]{30,}+"),
    _prefixed("access token", "hf_|npm_|gsk_|xai-|r8_|pplx-|dop_v1_|shpat_|lin_api_|ntn_|sbp_", r"[A-Za-z0-9]{30,}+"),
    _prefixed("access token", "pypi-AgE|hvs.|dckr_pat_|AGE-SECRET-KEY-1", r"[\w-]{24,}+"),
    CredentialRule("Telegram bot token", ":aa", r"(?<!\d)(\d{8,10}:AA[\w-]{32,}+)", _is_key),
    CredentialRule(
        "webhook secret",
        "hooks.slack.com|/api/webhooks/",
        r"(?:hooks\.slack\.com/services/T\w{5,20}/B\w{5,20}|discord(?:app)?\.com/api/webhooks/\d{10,24})/([\w-]{20,}+)",
        _is_key,
    ),
    CredentialRule(
        "JSON web token",
        "eyj",
        r"(?:(?<![\w-])|(?<=\\[nt]))(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,}+)",
        _is_signed,
    ),
    CredentialRule("password in a URL", "://", r"://[^\s:/@]{0,100}+:([^\s/@]{6,200}+)@[\w\[]", _is_password),
    CredentialRule(
        "bearer token",
        "bearer |authorization",
        r"""(?i:bearer|authorization["']?: *+["']?(?:basic|token)) ++([\w.~+/=-]{16,}+)""",
        _is_random,
    ),
    CredentialRule(
        "key or token",
        "key|token|secret",
        r"(?i:(?:api|access|secret|private|auth|account|signing|encryption|master|license)[ _-]?key(?:_base)?"
        rf"|(?<!publickey)(?<!page)(?<!page_)token|secret){_ASSIGNED}([\w+/=.~-]{{16,}}+)(?![(\[])",
        _is_random,
    ),
    CredentialRule(
        "password",
        "passw|passphrase|_pwd|_pass",
        rf"""(?i:password|passwd|passphrase|_pwd|_pass){_ASSIGNED}([^\s"'`,;\\]{{8,200}}+)""",
        _is_password,
    ),
)
