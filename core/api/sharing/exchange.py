"""Moving skills and whole homes in and out: import, export, install, update, backup and restore."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ...exchange.backup import Backup, describe_backup, is_occupied, make_backup, restore_backup
from ...exchange.export import Exported, export
from ...exchange.git.install import install, uninstall
from ...exchange.git.update import Updated, update
from ...exchange.import_path import Imported, import_path, what_came
from ...exchange.packages import LeftOut
from ...exchange.receive import OnClash, Progress, Received
from ...store.layout import WriteScope
from ..base import PersonalPart

__all__ = ["Exchange", "Imported", "LeftOut", "OnClash", "Received", "Updated", "what_came"]


class Exchange(PersonalPart):
    async def import_path(
        self,
        path: Path,
        *,
        adopt: bool = False,
        move: bool = False,
        category: str | None = None,
        scope: WriteScope | None = None,
        names: Sequence[str] = (),
        on_clash: OnClash = "keep",
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Imported:
        return await import_path(
            self._library,
            path,
            adopt=adopt,
            move=move,
            category=category,
            project=self._project_for(scope),
            names=names,
            on_clash=on_clash,
            dry_run=dry_run,
            progress=progress,
        )

    async def export(
        self, path: Path, names: Sequence[str], category: str | None, exact: bool, overwrite: bool
    ) -> Exported:
        return await export(self._library, self._audience, path, names, category, exact, overwrite)

    async def install(
        self,
        url: str,
        names: Sequence[str],
        ref: str | None,
        category: str | None,
        dry_run: bool,
        on_clash: OnClash,
        scope: WriteScope | None,
    ) -> tuple[Received, str]:
        """Gives what came, and the commit that it came from."""
        return await install(self._library, url, names, ref, category, dry_run, on_clash, self._project_for(scope))

    async def update(
        self,
        names: Sequence[str],
        ref: str | None,
        dry_run: bool,
        review: bool,
        confirm: Callable[[Updated], None] | None,
    ) -> Updated:
        """`confirm` is shown an update that adds to what a skill can do, and raises to stop it."""
        return await update(self._library, names, ref, dry_run, review, confirm)

    async def uninstall(self, names: Sequence[str]) -> tuple[list[str], int | None]:
        """Gives the ids of the skills, and the change that archived them."""
        return await uninstall(self._library, names)

    async def back_up(self, file: Path, overwrite: bool) -> Backup:
        return await make_backup(self._library, file, overwrite)

    def replacement(self, file: Path) -> Backup | None:
        """The backup in a file, if restoring it would replace what the home holds. Ask the person before that."""
        backup = describe_backup(file)
        return backup if is_occupied(self.home) else None

    async def restore(self, file: Path, overwrite: bool) -> Backup:
        """Makes the home from a backup. It does not open the home first, so that a broken one can be restored."""
        return await restore_backup(self.home, file, self._libraries.clock(), overwrite)
