"""What came of a person's write."""

from ...core.api.writing.changes import Written
from ...core.errors import Action
from ..output import Output


def report_written(output: Output, written: Written | None) -> None:
    """Prints what was done and how to take it back. None stands for a write that was not even tried."""
    written = written or Written()
    change = written.change
    output.warn(*written.warnings)
    data = {"change": change and change.id, "skills": [t.id for t in change.transitions] if change else []}
    last = f"To take it back: {Action('undo', change.id).command}" if change else "Nothing had to change."
    output.report(data, [*written.notes, last])
