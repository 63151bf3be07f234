"""Checking the settings, the library and the connected clients, and mending what can be mended."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...clients.probe import probe_clients, probe_hooks
from ...config import CONFIG_FILE, load_config
from ...doctor.examine import examine, fix
from ...doctor.findings import Finding, by_cause, in_order
from ...errors import InvalidError, StorageError
from ...search.query import rebuild
from ...search.use.learning import query_log
from ...store.records import Change
from ..base import PersonalPart

__all__ = ["Checkup", "Doctor", "Finding"]


@dataclass(frozen=True, slots=True)
class Checkup:
    findings: list[Finding]
    served: int | None = None
    """How many skills are served. None when the home could not be opened."""
    clients: Sequence[str] = ()
    """A sentence for each entry that works, and for its hook."""
    fixed: Change | None = None

    @property
    def causes(self) -> list[list[Finding]]:
        """The findings, with those of one cause together."""
        return by_cause(self.findings)

    @property
    def errors(self) -> int:
        return sum(finding.level == "error" for finding in self.findings)


class Doctor(PersonalPart):
    async def check(self, mend: bool, progress: Callable[[int, int], None]) -> Checkup:
        """Gives the findings that remain. Broken settings and a broken database are findings too, not errors."""
        try:
            load_config(self.home)
        except InvalidError as error:
            return Checkup([Finding(str(self.home / CONFIG_FILE), "error", str(error))])
        library, fixed = self._library, None
        try:
            findings = await examine(library, progress)
        except StorageError as error:
            return Checkup([Finding(str(self.home), "error", str(error))])
        if mend:
            if fixed := await fix(library, findings):
                findings = await examine(library, progress)
            await rebuild(library)
        probes = [*await probe_clients(self.home), *probe_hooks(self.home, query_log(library).hook_calls())]
        findings += [Finding(path, level, message, cause="client") for path, level, message in probes if level != "ok"]
        # A warning that is also a finding would be printed twice.
        told = {finding.message for finding in findings}
        library.store.warnings[:] = [warning for warning in library.store.warnings if warning not in told]
        working = [probe.message for probe in probes if probe.level == "ok"]
        return Checkup(in_order(findings), len(await library.skills(hidden=True)), working, fixed)
