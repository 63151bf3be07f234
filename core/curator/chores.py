"""The three things that are done unattended. Each notes that it was done, unless it raises."""

from ..library.library import Library
from .ageing.rule import DAY
from .state import Chore, note_dreamt, note_review, save_state


async def do_chore(library: Library, chore: Chore) -> None:
    match chore:
        case "ageing":
            from .ageing.run import age

            await age(library, unattended=True)
        case "review" if library.config.model.name:
            from .review.run import run_review

            await run_review(library, unattended=True)
        case "review":
            await _ask_for_review(library)
        case "dream":
            from ..harvest.weekly import dream_unattended
            from ..llm.budget import Budget

            settings = library.config.curator
            await dream_unattended(library, Budget(settings.max_iterations, settings.max_tokens))
            await note_dreamt(library)


async def _ask_for_review(library: Library) -> None:
    """A library whose skills are all new and sound is not worth a notice yet."""
    from .review.shortlist import make_shortlist, open_to_review

    now = library.clock().timestamp()
    oldest = min((skill.since for skill in await open_to_review(library)), default=now)
    has_old = now - oldest >= library.config.curator.review_every_days * DAY
    if has_old or any(case.urgent for case in await make_shortlist(library)):
        await save_state(library, review_due=True, review_error=None, tries={"review": None})
    else:
        await note_review(library, at=oldest)
