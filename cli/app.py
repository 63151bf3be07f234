"""Puts the commands together for Typer. A group's file is imported only when one of its commands is wanted."""

import gc
import inspect
from collections.abc import Callable, Generator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from ..core.errors import Action
from . import spellings
from .options import GlobalOptions, ProgramOptions

TASKS = {
    "Set up": {
        "setting_up.setup": "setup",
        "setting_up.serve": "serve ui",
        "setting_up.connect": "connect disconnect hook",
        "setting_up.doctor": "doctor",
        "setting_up.token": "token",
    },
    "Read": {"browse": "list search show", "memory": "memory", "project": "project"},
    "See and undo changes": {"digest": "digest check", "history": "log diff undo"},
    "Look after skills": {
        "tidying": "edit move copy",
        "lifecycle": "disable enable pin unpin adopt archive restore purge",
        "curate": "curate",
    },
    "Learn": {"dream": "dream", "guidance": "guidance"},
    "Move skills in and out": {
        "transfer.exchange": "import export backup",
        "transfer.install": "install update uninstall",
        "transfer.sync": "sync",
    },
}
"""The headings of the help. Under each are files of commands/, with the words that lead to them."""

_FILE_OF = {name: file for files in TASKS.values() for file, names in files.items() for name in names.split()}
_ALONE = "now"
"""The command that a group runs when it is called with none."""
GLOBAL = GlobalOptions.__dataclass_fields__


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [option for option in self.params if isinstance(option, TyperOption)]
        takes_value = {name: not option.is_flag for option in options for name in option.opts}
        try:
            return super().parse_args(ctx, spellings.options_then_text(args, takes_value))
        except typer.BadParameter as error:
            # Typer passes on pydantic's name for the kind of error.
            error.message = error.message.removeprefix("Value error, ")
            raise

    def format_options(self, ctx: Any, formatter: Any) -> None:
        own = [described(param, ctx) for param in self.params if param.name not in GLOBAL]
        everywhere = [described(param, ctx) for param in self.get_params(ctx)[len(own) :]]
        for title, rows in (("Arguments", own), ("For every command", everywhere)):
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


class Group(TyperGroup):
    def __init__(self, options: type = GlobalOptions, **settings: Any) -> None:
        params = _typer_command(options, TyperCommand, completion=options is ProgramOptions).params
        super().__init__(params=params, no_args_is_help=True, rich_markup_mode=None, **settings)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = spellings.command_first(args, self.list_commands(ctx))
        if not words and _ALONE in self.commands and not ctx.resilient_parsing:
            words = [_ALONE, *args]
        return super().parse_args(ctx, words)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.list_commands(ctx) and not ctx.resilient_parsing:
            near = get_close_matches(args[0], self.list_commands(ctx), n=1)
            hint = f"Did you mean {near[0]}?" if near else f"Choose from: {', '.join(self.list_commands(ctx))}."
            ctx.fail(f"There is no command {args[0]!r}. {hint}")
        return super().resolve_command(ctx, args)


class TopGroup(Group):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_FILE_OF)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return load(cmd_name) if cmd_name in _FILE_OF else None

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for task, files in TASKS.items():
            with formatter.section(task):
                names = " ".join(files.values()).split()
                formatter.write_dl([(f"{name:10}", load(name).get_short_help_str(80)) for name in names])


def build_app() -> TopGroup:
    return TopGroup(
        ProgramOptions,
        help="One shared library of skills and memory for every AI agent.",
        epilog=f"Start with {Action('setup')}. {Action('help', 'COMMAND')} says more about each command.",
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 120},
    )


def load(name: str) -> Command | Group:
    """The command of that name or, if its file has none, the group of all the commands in that file."""
    app = _import(_FILE_OF[name])
    handlers: dict[str, Any] = {declared.name or "": declared.callback for declared in app.registered_commands}
    if name in handlers:
        return _command(name, handlers[name])
    return Group(name=name, help=app.info.help, commands=[_command(*each) for each in handlers.items()])


def described(param: Any, context: Any) -> tuple[str, str]:
    """How an argument or an option is written, and its help. Typer would name an argument's Python type too."""
    spelled, help = param.get_help_record(context)
    if not isinstance(param, TyperOption):
        spelled = param.metavar + ("..." if param.nargs == -1 else "")
    return spelled, " ".join(help.split())


@contextmanager
def long_lived_imports() -> Generator[None]:
    """Start-up is almost all imports, whose objects live for good. Collecting garbage among them only costs time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@cache
def _import(file: str) -> typer.Typer:
    with long_lived_imports():
        return import_module(f".commands.{file}", __package__).app


def _command(name: str, handler: Callable[..., Any]) -> Command:
    """A handler's first parameter is a `Cli`. The fields of its class are options too, after the handler's own."""
    first, *own = inspect.signature(handler).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    def run(context: typer.Context, **given: Any) -> None:
        cli = first.annotation(**{key: given.pop(key) for key in shared})
        raise typer.Exit(cli.run(context, handler, given))

    context = inspect.signature(run).parameters["context"]
    global_last = sorted(shared.values(), key=lambda option: option.name in GLOBAL)
    vars(run)["__signature__"] = inspect.Signature([context, *own, *global_last])
    run.__name__, run.__doc__ = name, handler.__doc__
    return _typer_command(run, Command)


def _typer_command(function: Callable[..., Any], kind: type[TyperCommand], completion: bool = False) -> Any:
    app = typer.Typer(add_completion=completion, rich_markup_mode=None)
    app.command(cls=kind)(function)
    return typer.main.get_command(app)
