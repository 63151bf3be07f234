"""A proposal as an agent is shown it, and as a person is asked about it."""

from ...core.api import Proposal, grounds, one_line, passage


def proposal_line(proposal: Proposal) -> str:
    return f"{proposal.id} [{proposal.status}] {one_line(proposal.summary)}"


def proposal_text(proposal: Proposal, problem: str = "") -> str:
    lines = [proposal_line(proposal), *(f"{label}: {text}" for label, text in grounds(proposal))]
    if problem:
        lines.append(f"Conflict: {one_line(problem)}")
    if proposal.details:
        lines.append(passage(proposal.details.strip()))
    return "\n".join([*lines, proposal.diff.rstrip("\n")])
