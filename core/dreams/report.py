"""REPORT.md: what would change, why, and where it came from."""

from collections import Counter
from collections.abc import Sequence

from ..errors import Action
from ..text.credentials import mask
from ..text.phrases import counted
from ..text.quoting import fenced, markdown_text, one_line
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
    "update": "Brought by an update of installed skills",
    "sync": "Another machine's version, which a sync could not merge",
    "found": "Found on disk, with no record of who staged it",
}


def origin(manifest: Manifest) -> str:
    return _WAYS[manifest.via].format(author=one_line(manifest.author))


def tally(proposals: Sequence[Proposal]) -> str:
    """Counts proposals by status, as in `2 pending, 1 rejected`."""
    return ", ".join(f"{count} {status}" for status, count in Counter(p.status for p in proposals).items())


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


def render_report(manifest: Manifest, proposals: Sequence[Proposal], sources: Sequence[Source], page: str = "") -> str:
    provider = f", with the {manifest.provider} provider" if manifest.provider else ""
    lines = [
        REPORT_MARK,
        f"# Dream {manifest.id}",
        "",
        f"**{manifest.status.capitalize()}**: {tally(proposals) or 'no proposals'}. "
        + _prose(f"{origin(manifest)} at {manifest.created_at}{provider}."),
        "",
        _prose(f"Live root: `{manifest.live_root}`"),
        "",
        "| Proposal | Status | Change | Warnings |",
        "|---|---|---|---|",
        *(f"| {p.id} | {p.status} | {_cell(p.summary)} | {len(p.warnings) or ''} |" for p in proposals),
    ]
    if manifest.status == "staged" and page:
        lines += ["", f"Decide it at <{page}inbox>."]
    elif manifest.status == "staged":
        lines += [
            "",
            f"- One by one: {Action('dream review', manifest.id)}",
            f"- Yes to all: {Action('dream apply', manifest.id, '--approve', 'all')}",
            f"- No: {Action('dream discard', manifest.id)}",
        ]
    for proposal in proposals:
        lines += ["", f"## {proposal.id}: {_prose(proposal.summary)}", ""]
        lines += [
            f"- {label}: {_prose(text)}" for label, text in [("Target", proposal.target_path), *grounds(proposal)]
        ]
        if proposal.details:
            lines += ["", *map(markdown_text, proposal.details.strip().splitlines())]
        lines += ["", fenced(proposal.diff, "diff")]
    for title, items in (("Left out", manifest.skipped), ("Notes", manifest.notes), ("Sources", _listed(sources))):
        if items:
            lines += ["", f"## {title}", "", *(f"- {_prose(item)}" for item in items)]
    return "\n".join(lines) + "\n"


def _prose(text: str) -> str:
    return markdown_text(one_line(text))


def _cell(text: str) -> str:
    # A table is split into cells before its code spans are read, so in a cell there are none.
    return markdown_text(one_line(text, 120).replace("`", "'")).replace("|", "\\|")


def _listed(sources: Sequence[Source]) -> list[str]:
    lines = [f"{one.path} ({one.kind}, {counted(one.lines, 'line')})" for one in sources[:_MOST_SOURCES]]
    return lines + ([f"and {len(sources) - _MOST_SOURCES:,} more in sources.jsonl"] if sources[_MOST_SOURCES:] else [])
