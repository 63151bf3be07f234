"""Reading stored runs."""

from ..errors import Action, NotFoundError
from ..library.library import Library
from ..store.tables import guidance_runs as stored
from .records import Episode, Run
from .statistics import score


def read_run(row: stored.RunRow) -> Run:
    return Run.model_validate_json(row.record).model_copy(update={"id": row.id})


async def list_runs(library: Library) -> list[Run]:
    """Returns the runs, newest first. An unfinished benchmark is scored as far as it got."""
    runs = [read_run(row) for row in await stored.runs(library.store.db)]
    for index, run in enumerate(runs):
        if run.kind == "bench" and not run.finished:
            played = [episode for _, _, episode in await episodes_of(library, run.id)]
            scores = [score(name, played) for name in dict.fromkeys(episode.pattern for episode in played)]
            runs[index] = run.model_copy(update={"patterns": scores})
    return runs


async def find_run(library: Library, id: int) -> Run:
    for run in await list_runs(library):
        if run.id == id:
            return run
    raise NotFoundError(f"There is no run {id}.", "{} lists them.", Action("guidance show"))


async def episodes_of(library: Library, run: int) -> list[tuple[str, str, Episode]]:
    """Returns a run's episodes, each with its stage and the guidance that it was played under."""
    rows = await stored.episodes(library.store.db, run)
    return [(row.stage, row.guidance, Episode.model_validate_json(row.record)) for row in rows]
