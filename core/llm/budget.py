"""What has been spent on a model, and what may be."""

import re
from dataclasses import dataclass

from ..text.phrases import counted
from .errors import BudgetError

_WORD_OR_PART = re.compile(r"[\u2e80-\ud7ff]{1,3}|\w{1,16}")


def estimate_tokens(text: str) -> int:
    """A rough count that errs high for English and allows for scripts with several bytes a character."""
    return (len(text.encode("utf-8", "replace")) + 2) // 3


def fewest_tokens(text: str) -> int:
    """A count that errs low: nine tokens for ten words, where three Chinese, Japanese or Korean signs are a word."""
    return len(_WORD_OR_PART.findall(text)) * 9 // 10


@dataclass(slots=True)
class Budget:
    """Counts every request, retries and repairs too. Clients that share one share its limits.

    `estimated` is set once an endpoint has not reported its token counts, so that ours stand in.
    """

    max_requests: int | None = None
    max_tokens: int | None = None
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def room_after(self, prompt_tokens: int) -> int | None:
        """Gives the tokens that are left for the reply to one more request, if they are limited, or refuses it."""
        if self.max_requests is not None and self.requests >= self.max_requests:
            raise BudgetError(f"The budget of {self.max_requests:,} requests to the model is spent.")
        left = None if self.max_tokens is None else self.max_tokens - self.tokens - prompt_tokens
        if left is not None and left <= 0:
            raise BudgetError(f"The next request would pass the budget of {self.max_tokens:,} tokens.")
        return left

    def spend(self, input_tokens: int, output_tokens: int, *, estimated: bool) -> None:
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        self.estimated |= estimated

    def summary(self) -> str:
        return (
            f"{counted(self.requests, 'request')}, {'about ' if self.estimated else ''}"
            f"{self.input_tokens:,} tokens in and {self.output_tokens:,} out"
        )
