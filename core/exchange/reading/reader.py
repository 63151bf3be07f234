"""What a source offers, for `import`, `install` and `update` alike."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ...errors import Action, InvalidError, NotFoundError, SkillkeepError
from ...text.phrases import counted, some
from ..packages import Incoming, LeftOut, Package, PassedOver
from .choose import as_path, named, no_such_skill, passed_over, set_builds_aside
from .find import FoundSkill, survey
from .gather import Gathering
from .members import MOST_BYTES, MOST_FILES, MemberTree, TooLargeError
from .plugins import installed_plugins, kept_elsewhere, plugin_folders
from .tree import FolderTree, Tree, is_under, joined

_PLUGINS_NAMED = 3


class Reader:
    def __init__(
        self, tree: Tree, url: str = "", top: str = "", short_ids: bool = False, asked: Sequence[str] = ()
    ) -> None:
        """`url` is the source's own address. The other arguments are those of `survey`."""
        found = survey(tree, top, short_ids, list(filter(None, map(as_path, asked))))
        set_builds_aside(found.skills)
        self._tree, self.skills, self._stores = tree, found.skills, found.plugin_stores
        self._elsewhere = list(kept_elsewhere(tree, url or str(tree.base)))

    def read(self, names: Sequence[str] = (), beside: Collection[str] = ()) -> Incoming:
        """The named skills, or all that are on offer. `beside` are the paths of those that the home has already."""
        plugins = Incoming()
        for store in self._stores:
            plugins.add(_read_installed_plugins(store))
        if names:
            return self._read_named(names, beside, plugins.packages)
        incoming = self.take([skill for skill in self.skills if not skill.aside], beside)
        self._say_what_stays(incoming)
        incoming.add(plugins)
        return incoming

    def take(self, skills: list[FoundSkill], beside: Collection[str] = ()) -> Incoming:
        """Reads some of the skills whole. One that cannot be read stops no other."""
        tree, incoming, files, size = self._tree, Incoming(), 0, 0
        coming = {
            tree.real_path(joined(path)) for path in (*beside, *(skill.path for skill in skills if not skill.problem))
        }
        source_names = [tree.name, *(skill.id for skill in self.skills if not skill.path)]
        for skill in skills:
            gathering = Gathering(tree, skill, coming, source_names)
            try:
                inner = [] if skill.path else [each for each in self.skills if each.path and not each.aside]
                package = Package(skill.id, skill.name, gathering.files(inner), tree.base / skill.path)
            except TooLargeError:
                raise
            except SkillkeepError as error:
                incoming.skipped.append(LeftOut(skill.shown, str(error)))
                incoming.staying.append(tree.base / skill.path)
                continue
            package.copies = [tree.base / link for link in skill.links]
            incoming.packages.append(package)
            package.warnings += gathering.warnings
            if gathering.is_partial:
                incoming.staying.append(package.place)
            files, size = files + len(package.files), size + sum(map(len, package.contents.values()))
            if isinstance(tree, MemberTree) and (files > MOST_FILES or size > MOST_BYTES):
                raise TooLargeError(tree.shown)
        return incoming

    def _read_named(self, names: Sequence[str], beside: Collection[str], plugins: list[Package]) -> Incoming:
        chosen: dict[FoundSkill, None] = {}
        installed: dict[Path, Package] = {}
        for name in names:
            fits = named(self._tree, self.skills, name)
            theirs = {each.place: each for each in plugins if is_under(each.id, name) or each.name == name}
            if not (fits or theirs):
                ids = [skill.shown if skill.aside else skill.id for skill in self.skills]
                raise no_such_skill(name, ids + [package.id for package in plugins], self._elsewhere)
            chosen, installed = chosen | dict.fromkeys(fits), installed | theirs
        incoming = self.take(list(chosen), beside)
        incoming.packages += installed.values()
        if incoming.skipped and not incoming.packages:
            raise InvalidError(f"{incoming.skipped[0].what} cannot be taken. {incoming.skipped[0].reason}")
        # A submodule inside a chosen skill holds files that it needs.
        incoming.passed_over += [
            each for each in self._elsewhere if any(is_under(each.paths[0], skill.path) for skill in chosen)
        ]
        return incoming

    def _say_what_stays(self, incoming: Incoming) -> None:
        base, taken = self._tree.base, {package.place: package for package in incoming.packages}
        staying: list[FoundSkill] = []
        for skill in (skill for skill in self.skills if skill.aside):
            package = taken.get(base / skill.instead.path) if skill.instead else None
            is_copy = package is not None and self._is_copy(skill, package)
            if package and is_copy and isinstance(self._tree, FolderTree):
                package.copies += [base / path for path in (skill.path, *skill.links)]
            elif skill.aside != "part" or not self._came_as_files(skill, incoming.packages):
                staying.append(skill)
                if package and package.id == skill.id and not is_copy:
                    incoming.rivals.setdefault(skill.id, []).append(skill.path)
        incoming.passed_over += [*passed_over(staying), *_grouped(self._elsewhere)]

    def _is_copy(self, skill: FoundSkill, package: Package) -> bool:
        main = self._tree.listing(skill.path)[self._tree.main_of(skill.path) or ""]
        if self._tree.read(main) != next(iter(package.files.values())).data:
            return False
        siblings = [each.path for each in self.skills]
        return any(copy.contents == package.contents for copy in self.take([skill], siblings).packages)

    def _came_as_files(self, skill: FoundSkill, packages: list[Package]) -> bool:
        main = self._tree.base / skill.path / (self._tree.main_of(skill.path) or "")
        holders = [package for package in packages if main.is_relative_to(package.place)]
        return any(main.relative_to(package.place).as_posix() in package.files for package in holders)


def read_folder(folder: Path) -> Incoming:
    """Every skill that is in plain sight in another program's library, with its path as its id."""
    reader = Reader(FolderTree(folder), top=folder.name)
    skills = [skill for skill in reader.skills if not skill.is_hidden and skill.aside not in ("part", "hidden")]
    for skill in skills:
        skill.id = skill.shown if skill.aside else skill.id
    return reader.take(skills)


def nothing_in(source: str, incoming: Incoming, next_step: str) -> NotFoundError:
    """The error for a source of which nothing comes. It never denies a skill that was only passed over."""
    if incoming.passed_over:
        reasons = "".join(f"\nPassed over: {each.reason}" for each in incoming.passed_over)
        return NotFoundError(f"No skill of {source} comes unless it is named.{reasons}\n")
    return NotFoundError(f"{source} holds no skills: no folder has a SKILL.md.", next_step)


def _grouped(elsewhere: list[PassedOver]) -> list[PassedOver]:
    """A marketplace may list hundreds of other people's plugins, which get one line together."""
    names = [each.paths[0] for each in elsewhere if each.is_plugin]
    if len(names) <= _PLUGINS_NAMED:
        return elsewhere
    what = f"{counted(len(names), 'plugin')} in other repositories: {some(names, _PLUGINS_NAMED)}"
    line = PassedOver(names, f"{what}. For the command that installs one, add --skill {names[0]}")
    return [*(each for each in elsewhere if not each.is_plugin), line]


def _read_installed_plugins(store: Path) -> Incoming:
    incoming = Incoming()
    for name, folder, why_not in installed_plugins(store):
        if why_not:
            how = f" To take it: {Action('import', folder, '--category', name)}" if folder.is_dir() else ""
            incoming.passed_over.append(PassedOver([str(folder)], f"the plugin {name}, {why_not}.{how}"))
            continue
        tree = FolderTree(folder)
        reader = Reader(tree, top=name, short_ids=True)
        # A plugin may be installed as its whole marketplace, and its repository's dot-folders are for its authors.
        folders = plugin_folders(tree, name) or [""]
        inside = [skill for skill in reader.skills if any(is_under(skill.path, each) for each in folders)]
        loaded = [skill for skill in inside if not skill.aside]
        found = reader.take([skill for skill in loaded if not skill.is_hidden] or loaded)
        for package in found.packages:
            package.id = package.id if is_under(package.id, name) and tree.main_of("") else f"{name}/{package.id}"
            package.belongs_to_plugin = True
        incoming.add(found)
    return incoming
