"""Setting and removing a model's guidance."""

from ...errors import Action, NotFoundError
from ...library.guidance import guidance_path
from ...store.journal.draft import Draft
from ...text.encoding import decode
from ..operations import GuidanceOperation


def apply_guidance(draft: Draft, op: GuidanceOperation) -> str:
    path = guidance_path(draft.home, op.model)
    data = draft.read(None, path)
    old = None if data is None else decode(data)
    text = (op.content or "").strip()
    if not text:
        if old is None:
            raise NotFoundError(
                f"{op.model} has no guidance of its own.", "{} lists what has.", Action("guidance show")
            )
        draft.remove(None, path)
        return f"Removed the guidance for {op.model}."
    draft.write(None, path, old.encode(f"{text}\n") if old else f"{text}\n".encode("utf-8", "replace"))
    return f"Set the guidance for {op.model}."
