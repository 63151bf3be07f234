"""Setting and removing a model's guidance."""

from ..errors import InvalidError, NotFoundError
from ..library.guidance import GUIDANCE_CHARACTERS, guidance_path
from ..store.journal.draft import Draft
from ..text.credentials import refuse_secrets
from ..text.encoding import decode
from .operations import GuidanceOperation


def apply_guidance(draft: Draft, op: GuidanceOperation) -> str:
    path = guidance_path(draft.home, op.model)
    data = draft.read(None, path)
    old = None if data is None else decode(data)
    text = (op.content or "").strip()
    if not text:
        if old is None:
            raise NotFoundError(f"{op.model} has no guidance of its own. `skillkeep guidance show` lists what has.")
        draft.remove(None, path)
        return f"Removed the guidance for {op.model}."
    before = old.text.strip() if old else ""
    if len(text) > max(GUIDANCE_CHARACTERS, len(before)):
        raise InvalidError(
            f"The guidance for {op.model} would be {len(text):,} characters, and the limit is "
            f"{GUIDANCE_CHARACTERS:,} so that it fits in the instructions. Shorten it."
        )
    refuse_secrets(text, before, path)
    draft.write(None, path, old.encode(f"{text}\n") if old else f"{text}\n".encode("utf-8", "replace"))
    return f"Set the guidance for {op.model}."
