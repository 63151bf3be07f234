"""`digest` and `check`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

from typer import Option, Typer

from ...core.api import counted, one_line, visible
from ...core.api.care.digest import CheckedSkill, Digest, Miss
from ...core.errors import Action
from ..context import Cli, skill_argument
from ..output import when

app = Typer()

_ROWS, _WIDTH = 5, 160


@app.command("digest")
async def digest(
    cli: Cli,
    since: Annotated[str, Option(metavar="WHEN", help="a period such as 12h, 7d or 2w, or a date")] = "7d",
    forget: Annotated[bool, Option("--forget", help="erase the remembered queries instead")] = False,
) -> None:
    """Show what agents learned, what they were offered, and what they missed."""
    if forget:
        count = await cli.session.digests.forget()
        cli.report({"forgotten": count}, f"Erased {counted(count, 'remembered query', 'remembered queries')}.")
        return
    found = await cli.session.digests.digest(since)
    lines: list[str] = []
    for title, rows in _sections(found).items():
        if rows:
            more = [f"  and {len(rows) - _ROWS:,} more, which --json lists"] if len(rows) > _ROWS else []
            lines += ["", cli.style(title, "bold"), *(f"  {row}" for row in rows[:_ROWS]), *more]
    start = when(max(found.since, 0))
    cli.report(_json(found), [f"Since {start}", *lines] if lines else f"Nothing has happened since {start}.")


def _sections(found: Digest) -> dict[str, Sequence[str]]:
    return {
        f"Learned ({Action('undo', 'CHANGE').command} takes one back)": [
            f"{one.change.id}  {visible(one.change.author)}: {one_line(one.change.summary, _WIDTH)}"
            + (f'\n      "{one_line(one.text, _WIDTH)}"' if one.text else "")
            for one in found.learned
        ],
        "Feedback": [
            one_line(f"{id} {one.outcome}{f' at revision {one.revision}' if one.revision else ''}, says {one.author}")
            + (f": {one_line(one.note, _WIDTH)}" if one.note else "")
            for id, one in found.feedback
        ],
        "Suggested": [f"{visible(one.id)}: shown {one.shown:,}, opened {one.opened:,}" for one in found.suggested],
        "Searches that found nothing": [_miss(one) for one in found.misses],
        "Searches with only weak hits": [_miss(one) for one in found.weak],
        "What you had to repeat": [f"{count:,} × {one_line(text, _WIDTH)}" for text, count in found.repeats],
        "Spent on the model": [str(found.spent)] if found.spent.unattended or found.spent.attended else [],
        "Waiting": [f"{one.what}: {one.action}" + (" undoes it" if one.undoes else "") for one in found.notices],
    }


def _miss(miss: Miss) -> str:
    answer = f" (now finds {visible(miss.now_finds)})" if miss.now_finds else ""
    return f"{miss.count:,} × {one_line(miss.query, _WIDTH)}{answer}"


def _json(found: Digest) -> dict[str, object]:
    return {
        "since": when(max(found.since, 0)),
        "learned": [
            {
                "change": one.change.id,
                "time": when(one.change.time),
                "author": one.change.author,
                "summary": one.change.summary,
                "text": one.text,
            }
            for one in found.learned
        ],
        "feedback": [
            {
                "id": id,
                "time": when(one.time),
                "author": one.author,
                "outcome": one.outcome,
                "note": one.note,
                "revision": one.revision,
            }
            for id, one in found.feedback
        ],
        "suggested": [asdict(one) for one in found.suggested],
        "misses": [asdict(one) for one in found.misses],
        "weak": [asdict(one) for one in found.weak],
        "repeats": [{"text": text, "count": count} for text, count in found.repeats],
        "spent": asdict(found.spent),
        "waiting": found.dreams_waiting,
    }


@app.command("check")
async def check(cli: Cli, names: Annotated[list[str] | None, skill_argument("only these skills")] = None) -> int:
    """Test that each skill is still found by the queries that should find it.

    Those are the queries that led agents to it, and the trigger evals that it ships. No model is asked.
    The exit code is 1 when a query does not find its skill.
    """
    checked = await cli.session.digests.check(names or ())
    data = [
        {
            "id": one.skill.id,
            "queries": one.queries,
            "found": one.queries - len(one.lost),
            "lost": [{"query": probe.case.query, "to": to and to.id, "source": probe.source} for probe, to in one.lost],
            "unwanted": one.unwanted,
        }
        for one in checked
    ]
    queries, lost = sum(one.queries for one in checked), sum(len(one.lost) for one in checked)
    lines = [line for one in checked if one.lost or one.unwanted for line in _faults(cli, one)]
    if not queries:
        lines.append("There is nothing to replay yet. Queries come from agents' searches, and from trigger evals.")
    else:
        lines.append(f"{queries - lost:,} of {counted(queries, 'query', 'queries')} found the right skill.")
    if lost:
        lines.append("To win a query back, put its words in the skill's description.")
    cli.report(data, lines)
    return 1 if lost else 0


def _faults(cli: Cli, one: CheckedSkill) -> list[str]:
    return [
        f"{cli.style(visible(one.skill.id), 'bold')}: found by {one.queries - len(one.lost):,} of {one.queries:,}",
        *(f'  "{one_line(p.case.query, _WIDTH)}" finds {visible(to.id) if to else "nothing"}' for p, to in one.lost),
        *(f'  "{one_line(query, _WIDTH)}" would suggest it, and should not' for query in one.unwanted),
    ]
