"""The commands that call a model: `guidance bench` and `guidance tune`."""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from .command import arg, command
from .common import Cli, harmless
from .guidance_reports import SCENARIOS, describe

if TYPE_CHECKING:
    from ..core.config import ModelSettings
    from ..core.guidance.bench import Estimate
    from ..core.guidance.records import Run
    from ..core.guidance.runner import Options
    from ..core.library.library import Library
    from ..core.llm.client import ModelClient


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text[:12]) < 10**11):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _temperature(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 2")
    return value


_RUN = (
    arg("--model", metavar="NAME", help="the model to measure (default: name under [model])"),
    arg("--base-url", metavar="URL", help="its endpoint (default: base_url under [model])"),
    arg("--api", choices=["chat", "responses"], help="the API to use (default: api under [model])"),
    arg("--pattern", action="append", default=[], metavar="NAME", help="only this pattern (repeatable)"),
    SCENARIOS,
    arg("--sample", type=_count, metavar="N", help="only N of each pattern's scenarios, for a cheap first look"),
    arg("--temperature", type=_temperature, metavar="T", help="sent only when given"),
    arg("--reply-tokens", type=_count, default=4096, metavar="N", help="the cap on one reply (default: 4096)"),
    arg("--concurrency", type=_count, default=4, metavar="N", help="requests at a time (default: 4)"),
    arg("--max-requests", "--budget", type=_count, metavar="N", help="stop after this many requests"),
    arg("--max-tokens", type=_count, metavar="N", help="stop at this many tokens, in and out"),
    arg("--dry-run", action="store_true", help="print the estimate and send nothing"),
    arg("--fresh", action="store_true", help="start again, even if an interrupted run could be resumed"),
)


@command(
    "guidance bench",
    *_RUN,
    arg("--repeats", type=_count, default=1, metavar="N", help="episodes of each scenario (default: 1)"),
    arg("--no-guidance", action="store_true", help="leave out the model's approved guidance"),
)
async def bench(cli: Cli, args: argparse.Namespace) -> int:
    """Measure how a model misuses tools.

    Plays each scenario against simulated tools, under the guidance that the model gets today, and stores the result.
    An interrupted run goes on when the same command is given again.
    """
    from ..core.guidance.bench import bench, estimate
    from ..core.guidance.scenarios.load import choose, in_turn, load_patterns
    from ..core.library.guidance import approved_text

    library = await cli.library()
    patterns = choose(load_patterns(library.home, args.scenarios), args.pattern)
    async with _client(library, args) as client:
        guidance = "" if args.no_guidance else approved_text(library.home, client.name)
        cost = estimate(in_turn(patterns, args.sample), guidance, args.repeats)
        if not _go_ahead(cli, args, [client], str(cost), cost):
            return 0
        with _options(cli, args) as options:
            run = await bench(library, client, patterns, guidance, options)
    cli.report(run.model_dump(), describe(cli, run))
    return await _validity(library, run)


@command(
    "guidance tune",
    *_RUN,
    arg("--repeats", type=_count, default=3, metavar="N", help="episodes of each scenario (default: 3)"),
    arg("--candidate", action="append", default=[], metavar="TEXT", help="test your own text instead (repeatable)"),
    arg("--drafts", type=_count, default=3, metavar="N", help="candidates to draft for a pattern (default: 3)"),
    arg("--writer", metavar="NAME", help="the model that drafts them (default: the one measured)"),
    arg("--writer-base-url", metavar="URL", help="the writer's endpoint, if it is another"),
    arg("--writer-key-env", metavar="VARIABLE", help="the variable that holds the writer's key, if it is another"),
    arg("--family", metavar="PREFIX", help="stage the guidance for every model whose name starts so"),
)
async def tune(cli: Cli, args: argparse.Namespace) -> int:
    """Look for guidance that measurably helps a model, and stage it for you to approve.

    Candidates are screened on training scenarios and confirmed on others. Every pattern is checked for harm, whatever
    --pattern says. Finding nothing is a result, and exits 0.
    """
    from ..core.guidance.runner import Options
    from ..core.guidance.scenarios.load import choose, load_patterns
    from ..core.guidance.tune import prepare, tune
    from ..core.llm.client import ModelClient

    library = await cli.library()
    patterns = load_patterns(library.home, args.scenarios)
    targets = choose(patterns, args.pattern)
    given = {"name": args.writer, "base_url": args.writer_base_url, "api_key_env": args.writer_key_env}
    changes = {key: value for key, value in given.items() if value} | ({"api": ""} if args.writer_base_url else {})
    async with (
        _client(library, args) as client,
        ModelClient(
            _settings(library, args).model_copy(update=changes), client.budget, needs_key=not args.dry_run
        ) as writer,
    ):
        tuning = prepare(
            library, client.name, patterns, targets, own=args.candidate, drafts=args.drafts, family=args.family
        )
        least, most = tuning.cost(Options(args.repeats, args.sample))
        cost = f"{least} if nothing fails; {most} if every finalist holds up"
        if not _go_ahead(cli, args, [client, writer], cost, most):
            return 0
        with _options(cli, args) as options:
            run = await tune(library, client, writer, tuning, options)
    cli.report(run.model_dump(), describe(cli, run))
    return await _validity(library, run)


def _go_ahead(cli: Cli, args: argparse.Namespace, clients: list["ModelClient"], cost: str, most: "Estimate") -> bool:
    """Gives the estimate, and asks before it spends without limit at an endpoint that may charge."""
    line = f"Estimate for {clients[0].name} at {clients[0].endpoint}: {cost}."
    if args.dry_run:
        cli.report({"model": clients[0].name, "estimate": most}, [line, "Nothing was sent."])
        return False
    _tell(line)
    remote = [client.endpoint for client in clients if not client.local]
    if remote and not (args.max_requests or args.max_tokens):
        cli.confirm(f"Send them to {remote[0]}, with no --max-requests or --max-tokens?")
    return True


async def _validity(library: "Library", run: "Run") -> int:
    """A run in which no trial was valid measured nothing, and is a failed check."""
    from ..core.guidance.results import episodes_of

    episodes = [episode for _, _, episode in await episodes_of(library, run.id)]
    invalid = Counter(episode.why for episode in episodes if episode.verdict == "invalid")
    for why, count in invalid.most_common(3):
        hint = ". Raise --reply-tokens if a limit cut it." if "cut off" in why else ""
        _tell(f"Invalid, and not counted as failed: {count:,} of {len(episodes):,} trials. Cause: {why}{hint}")
    return int(bool(episodes) and invalid.total() == len(episodes))


def _settings(library: "Library", args: argparse.Namespace) -> "ModelSettings":
    given = {"name": args.model, "base_url": args.base_url, "api": args.api}
    return library.config.model.model_copy(update={key: value for key, value in given.items() if value is not None})


def _client(library: "Library", args: argparse.Namespace) -> "ModelClient":
    from ..core.library.guidance import model_key
    from ..core.llm.budget import Budget
    from ..core.llm.client import ModelClient
    from ..core.llm.errors import NoModelError

    settings = _settings(library, args)
    if not settings.name.strip():
        raise NoModelError(
            "No model is named, so nothing was sent. Give --model NAME, or set name under [model] in config.toml."
        )
    model_key(settings.name)
    return ModelClient(settings, Budget(args.max_requests, args.max_tokens), needs_key=not args.dry_run)


def _tell(line: str) -> None:
    print(harmless(line), file=sys.stderr)


@contextmanager
def _options(cli: Cli, args: argparse.Namespace) -> Generator["Options"]:
    """With a progress bar for each stage."""
    from ..core.guidance.runner import Options

    with ExitStack() as shown:
        bars: dict[str, Callable[[int, int], None]] = {}

        def progress(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                shown.close()
                bars.clear()
                bars[stage] = shown.enter_context(cli.progress(stage))
            bars[stage](done, total)

        yield Options(
            args.repeats,
            args.sample,
            args.concurrency,
            args.reply_tokens,
            args.temperature,
            args.fresh,
            progress,
            _tell,
        )
