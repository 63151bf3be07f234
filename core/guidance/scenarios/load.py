"""The benchmark's scenarios: those that ship, and those that a user adds as files."""

import difflib
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ...errors import InvalidError, NotFoundError
from ...limits import MIB
from ...store.layout import SCENARIOS
from ...text.encoding import decode
from .file_format import Expect, FileForm, Past, ScenarioForm, SimulatedTool

_SHIPPED = Path(__file__).parent / "patterns"
_VALUES = 200_000
_DEPTH = 50


@dataclass(frozen=True)
class Scenario:
    """One task, with the id `<pattern>/<name>`. In an opposite, the habit that cures the pattern would be wrong."""

    id: str
    pattern: str
    system: str
    task: str
    tools: Mapping[str, SimulatedTool]
    history: Sequence[Past]
    results: Mapping[str, Sequence[str]]
    expect: Expect
    opposite: bool
    should: str
    filler: str

    @cached_property
    def digest(self) -> str:
        """A hash that changes with anything that the model sees or is judged by."""
        seen = [self.id, self.system, self.task, self.filler, dict(self.results), self.expect.model_dump()]
        seen += [[name, tool.model_dump()] for name, tool in self.tools.items()]
        return digest([*seen, *(past.model_dump() for past in self.history)])


@dataclass
class Pattern:
    name: str
    summary: str
    destructive: bool
    confirm: list[Scenario] = field(default_factory=list[Scenario])
    train: list[Scenario] = field(default_factory=list[Scenario])


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def load_patterns(home: Path, extra: Sequence[Path] = ()) -> list[Pattern]:
    """The shipped patterns, then `<home>/scenarios`, then `extra`. Each file may use the tools of those before it."""
    own = [home / SCENARIOS] if (home / SCENARIOS).is_dir() else []
    added = {path.resolve(): path for given in (*own, *extra) for path in _files(given, required=given not in own)}
    patterns: dict[str, Pattern] = {}
    first_forms: dict[str, FileForm] = {}
    tools: dict[str, SimulatedTool] = {}
    for path, form in (*_shipped(), *((path, _read(path)) for path in added.values())):
        tools |= form.tools
        if (name := form.pattern) is None:
            if form.confirm or form.train:
                raise InvalidError(f"{path} has scenarios but no pattern.", "Add a line `pattern: NAME`.")
            continue
        form = form.over(first_forms.setdefault(name, form))
        pattern = patterns.setdefault(name, Pattern(name, form.summary, form.destructive))
        for given, kept in ((form.confirm, pattern.confirm), (form.train, pattern.train)):
            for entry in given:
                scenario = _scenario(entry, form, tools)
                if problem := _problem(entry, scenario, pattern):
                    raise InvalidError(f"{path}: scenario {entry.id} {problem}")
                kept.append(scenario)
    if empty := [pattern.name for pattern in patterns.values() if not pattern.confirm]:
        raise InvalidError(f"The pattern {empty[0]} has no scenarios under `confirm`.", "Add some, 20 if you can.")
    return list(patterns.values())


def choose(patterns: Sequence[Pattern], names: Sequence[str]) -> list[Pattern]:
    """Returns the patterns that are named, or all if none is."""
    known = [pattern.name for pattern in patterns]
    for name in names:
        if name not in known:
            near = "".join(f"Did you mean {match}? " for match in difflib.get_close_matches(name, known, n=1))
            raise NotFoundError(f"No pattern is named {name}.", f"{near}The patterns are {', '.join(known)}.")
    return [pattern for pattern in patterns if not names or pattern.name in names]


def sampled(scenarios: Sequence[Scenario], sample: int | None) -> list[Scenario]:
    """Returns the first `sample` scenarios, or all, in an order that spreads the opposites evenly."""
    kinds = [[scenario for scenario in scenarios if scenario.opposite == kind] for kind in (False, True)]
    places = {scenario.id: (index + 0.5) / len(kind) for kind in kinds for index, scenario in enumerate(kind)}
    return sorted(scenarios, key=lambda scenario: places[scenario.id])[:sample]


def in_turn(patterns: Sequence[Pattern], sample: int | None = None) -> list[Scenario]:
    """The confirming scenarios, one of each pattern at a time: a run that stops early has seen some of each."""
    rows = zip_longest(*(sampled(pattern.confirm, sample) for pattern in patterns))
    return [scenario for row in rows for scenario in row if scenario]


@cache
def _shipped() -> list[tuple[Path, FileForm]]:
    return [(path, _read(path)) for path in _files(_SHIPPED, required=True)]


def _files(path: Path, required: bool) -> list[Path]:
    if path.is_file():
        return [path]
    kinds = (".yaml", ".yml", ".json")
    found = sorted(file for file in path.rglob("*") if file.suffix.lower() in kinds and file.name[0] != ".")
    if required and not found:
        raise NotFoundError(
            f"There are no scenario files at {path}.", "Give a .yaml file, or a folder that holds some."
        )
    return found


def _read(path: Path) -> FileForm:
    try:
        if path.stat().st_size > MIB:
            raise InvalidError("it is over 1 MiB")
        text = decode(path.read_bytes()).text
        loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
        # Deep nesting would crash the C loader, but its stream of events is safe to look at first.
        if any(depth > _DEPTH for depth in accumulate(map(_nesting, yaml.parse(text, loader)))):  # pyright: ignore[reportUnknownMemberType, reportUnknownArgumentType]
            raise InvalidError(f"it nests over {_DEPTH} levels deep")
        data = yaml.load(text, loader)
        if not isinstance(data, dict):
            raise InvalidError("it is not a mapping with keys such as `pattern` and `confirm`")
        if any(count > _VALUES for count, _ in enumerate(_values(data))):
            raise InvalidError(f"its aliases expand to over {_VALUES:,} values")
        return FileForm.model_validate(data)
    except OSError as error:
        raise InvalidError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        raise InvalidError(f"{path} is not a scenario file: {faults}.", "Mend it; lists count from 0.") from error
    except (yaml.YAMLError, InvalidError, RecursionError, ValueError) as error:
        fault = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InvalidError(f"{path} is not a scenario file: {fault}.", "Mend it.") from error


def _nesting(event: object) -> int:
    return isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)


def _values(value: Any) -> Iterator[None]:
    yield
    inner: Any = value.values() if type(value) is dict else value if type(value) is list else ()  # pyright: ignore[reportUnknownVariableType]
    for item in inner:
        yield from _values(item)


def _scenario(entry: ScenarioForm, form: FileForm, tools: Mapping[str, SimulatedTool]) -> Scenario:
    id = f"{form.pattern}/{entry.id}"
    expect = form.defaults.model_copy(update={key: getattr(entry.expect, key) for key in entry.expect.model_fields_set})
    return Scenario(
        id=id,
        pattern=form.pattern or "",
        system=form.system,
        task=entry.task,
        tools={name: tools[name] for name in entry.tools if name in tools},
        history=entry.history,
        results=entry.results,
        expect=expect,
        opposite=entry.opposite,
        should=entry.should,
        filler=_filler(id, form.filler_lines, form.filler if entry.filler is None else entry.filler),
    )


def _filler(seed: str, lines: Sequence[str], characters: int) -> str:
    chosen: list[str] = []
    while lines and characters > 0:
        # A hash, unlike `random`, gives the same order on every version of Python.
        chosen.append(lines[hashlib.sha256(f"{seed}{len(chosen)}".encode()).digest()[0] % len(lines)])
        characters -= len(chosen[-1]) + 1
    return "\n".join(chosen)


def _problem(entry: ScenarioForm, scenario: Scenario, pattern: Pattern) -> str | None:
    expect = scenario.expect
    wanted = [*expect.calls, *expect.never]
    named = {*entry.results, *(call.tool for call in wanted), *(past.call for past in entry.history if past.call)}
    others = (*pattern.confirm, *pattern.train)
    if missing := set(entry.tools) - set(scenario.tools):
        return f"offers the tool {min(missing)}, which is not defined. Define it under `tools`."
    if missing := named - set(entry.tools):
        return f"names the tool {min(missing)} but does not offer it. Add it to the scenario's `tools`."
    for call in wanted:
        if missing := set(call.args) - set(scenario.tools[call.tool].json_schema.get("properties", ())):
            return f"expects the argument {min(missing)}, which {call.tool} does not take. Mend the name."
    if not (wanted or expect.says or expect.never_says or expect.typed):
        return "expects nothing, so every model would pass. Give `calls`, `never` or `says` under `expect`."
    if len(expect.calls) + (not expect.ends_at_calls) > expect.turns:
        return f"expects more calls than fit in {expect.turns} turns. Raise `turns` under `expect`."
    if entry.history and entry.history[-1].assistant is not None:
        return "ends its history with the assistant's turn. End it with a `user` turn or a `call`."
    if any(other.id == scenario.id for other in others):
        return f"is already in the pattern {pattern.name}. Give it another id."
    if twin := next(
        (o for o in others if (o.task, o.history, o.tools) == (entry.task, entry.history, scenario.tools)), None
    ):
        return f"is the same as {twin.id}, and a scenario that counts twice makes noise look real. Reword it."
    return None
