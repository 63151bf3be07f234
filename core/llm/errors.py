"""What can go wrong when a model is asked, sorted by what the caller can do about it."""

from ..errors import SkillkeepError


class ModelError(SkillkeepError):
    """The model gave no usable answer."""


class NoModelError(ModelError):
    """No model is set up, so nothing was sent."""


class BudgetError(ModelError):
    """The requests or tokens allowed are spent, so nothing more was sent."""


class EndpointError(ModelError):
    """The endpoint failed, after any retries. Another request may still succeed."""


class TransientError(EndpointError):
    """A failure that is worth another try, after `wait` seconds if the endpoint named a time."""

    def __init__(self, cause: str, next_step: str, wait: float | None = None) -> None:
        super().__init__(cause, next_step)
        self.wait = wait


class SlowError(TransientError):
    """No answer came in time."""


class AccessError(EndpointError):
    """The key, the quota, the address or the model's setup is wrong. No request succeeds until a person acts."""


class RejectedError(EndpointError):
    """The endpoint would not take this request as it was written."""


class RefusedFieldError(RejectedError):
    """The endpoint named an optional field that it does not take. The next request goes without it."""


class ContextError(RejectedError):
    """The request is longer than the model's context."""


class BadReplyError(ModelError):
    """The model answered, but not in the shape asked for, after any repairs."""
