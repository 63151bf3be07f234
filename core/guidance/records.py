"""What a benchmark stores. Fields are only ever added, with defaults, so that older runs stay readable."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Verdict = Literal["pass", "fail", "invalid"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Called(Record):
    """One call of a tool. `arguments` is the text that the model wrote. A call that the tool refused did nothing."""

    tool: str
    arguments: str
    result: str
    refused: bool = False


class Step(Record):
    """One turn of the model."""

    text: str = ""
    calls: list[Called] = []


class Episode(Record):
    """One play of a scenario. `forbidden` means that it failed by a wrong call, not by a missing one."""

    scenario: str
    repeat: int = 0
    verdict: Verdict
    why: str = ""
    should: str = ""
    did: list[Step] = []
    continued: int = 0
    forbidden: bool = False
    opposite: bool = False

    @property
    def pattern(self) -> str:
        return self.scenario.partition("/")[0]


class Score(Record):
    """One pattern's result. A rate is the mean over scenarios, and None when no trial was valid."""

    name: str
    scenarios: int
    pass_rate: float | None
    opposites_pass_rate: float | None
    passed: int
    failed: int
    invalid: int
    continued: int


class Comparison(Record):
    """One pattern without and with a candidate, over the scenarios that had a valid trial of both."""

    pattern: str
    before: float | None
    after: float | None
    p: float
    scenarios: int
    left_out: int
    rerun: bool = False

    @property
    def gain(self) -> float:
        return round((self.after or 0) - (self.before or 0), 9)


class Trial(Record):
    """What became of one candidate. `patterns` are those that it is meant to help."""

    text: str
    patterns: list[str]
    outcome: Literal["refused", "screened out", "no gain", "harmful", "inconclusive", "accepted"]
    why: str
    comparisons: list[Comparison] = []
    new_destructive: list[str] = []


class Run(Record):
    """One benchmark or tuning. `guidance` is the text that was in force. `drafts` keeps candidates for resuming."""

    id: int = 0
    kind: Literal["bench", "tune"]
    model: str
    endpoint: str
    api: str
    time: str
    repeats: int
    temperature: float | None = None
    guidance: str = ""
    finished: bool = False
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    patterns: list[Score] = []
    drafts: dict[str, list[str]] = {}
    trials: list[Trial] = []
    notes: list[str] = []
    dream: str | None = None
