"""REPORT.md: what would change, why, and where it came from."""

import re
from collections import Counter
from collections.abc import Sequence

from ..errors import Action
from ..text.credentials import mask
from ..text.phrases import counted
from .records import Manifest, Proposal, Source

REPORT_MARK = "<!-- A Skillkeep dream's report. It is rewritten with each decision; edits to it have no effect. -->"

_MOST_SOURCES = 10
_WAYS = {
    "person": "Staged from the command line",
    "agent": "Staged by the agent {author}",
    "write": "A write by the agent {author} that needs a person's yes",
    "curator": "Staged by the curator",
    "unattended": "Dreamt unattended over the sources in config.toml",
    "guidance": "Staged by guidance tuning",
    "import": "Imported from hermes-dreaming",
    "found": "Found on disk, with no record of who staged it",
}


def origin(manifest: Manifest) -> str:
    return _WAYS[manifest.via].format(author=one_line(manifest.author))


def tally(proposals: Sequence[Proposal]) -> str:
    """Counts proposals by status, as in `2 pending, 1 rejected`."""
    return ", ".join(f"{count} {status}" for status, count in Counter(p.status for p in proposals).items())


def one_line(text: str, width: int = 2000) -> str:
    """Untrusted text as one line that cannot pass for a part of the report or hide a character."""
    line = " ".join(text.split())
    line = line if len(line) <= width else line[: width - 1] + "…"
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in line)


def clean(text: str, width: int = 2000) -> str:
    """A line that is fit to be stored in a dream."""
    return one_line(mask(text), width)


def grounds(proposal: Proposal) -> list[tuple[str, str]]:
    """The labelled lines that stand above a proposal's diff, wherever it is shown."""
    lines = [("Why", proposal.reason)] if proposal.reason else []
    for evidence in proposal.evidence:
        quote = f'"{evidence.quote}"' if evidence.quote else ""
        lines.append(("From", f"{evidence.place}: {quote}" if evidence.place and quote else evidence.place or quote))
    lines += [("Warning", warning) for warning in proposal.warnings]
    return [(label, one_line(text)) for label, text in lines]


def render_report(manifest: Manifest, proposals: Sequence[Proposal], sources: Sequence[Source]) -> str:
    provider = f", with the {one_line(manifest.provider)} provider" if manifest.provider else ""
    lines = [
        REPORT_MARK,
        f"# Dream {manifest.id}",
        "",
        f"**{manifest.status.capitalize()}**: {tally(proposals) or 'no proposals'}. "
        f"{origin(manifest)} at {one_line(manifest.created_at)}{provider}.",
        "",
        f"Live root: `{one_line(manifest.live_root)}`",
        "",
        "| Proposal | Status | Change | Warnings |",
        "|---|---|---|---|",
        *(f"| {p.id} | {p.status} | {_cell(p.summary)} | {len(p.warnings) or ''} |" for p in proposals),
    ]
    if manifest.status == "staged":
        lines += [
            "",
            f"- One by one: {Action('dream review', manifest.id)}",
            f"- Yes to all: {Action('dream apply', manifest.id, '--approve', 'all')}",
            f"- No: {Action('dream discard', manifest.id)}",
        ]
    for proposal in proposals:
        lines += ["", f"## {proposal.id}: {one_line(proposal.summary)}", ""]
        lines += [
            f"- {label}: {text}" for label, text in [("Target", one_line(proposal.target_path)), *grounds(proposal)]
        ]
        if proposal.details:
            lines += ["", proposal.details.strip()]
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", proposal.diff))])
        lines += ["", f"{fence}diff", proposal.diff.rstrip("\n"), fence]
    for title, items in (("Left out", manifest.skipped), ("Notes", manifest.notes), ("Sources", _listed(sources))):
        if items:
            lines += ["", f"## {title}", "", *(f"- {one_line(item)}" for item in items)]
    return "\n".join(lines) + "\n"


def _cell(text: str) -> str:
    return one_line(text, 120).replace("|", "\\|")


def _listed(sources: Sequence[Source]) -> list[str]:
    lines = [f"{one.path} ({one.kind}, {counted(one.lines, 'line')})" for one in sources[:_MOST_SOURCES]]
    return lines + ([f"and {len(sources) - _MOST_SOURCES:,} more in sources.jsonl"] if sources[_MOST_SOURCES:] else [])
