"""The files that come with one skill: its own, and those outside its folder that its text leads to."""

import posixpath
from collections import deque
from collections.abc import Collection, Iterator

from ... import limits
from ...errors import InvalidError
from ...skills.names import is_portable, leaf_of
from ...skills.paths import ROOT, SHARED, Mention, is_lfs_pointer, is_markdown, is_script, landing, mentions, readings
from ...store.catalogue import fold
from ...store.files import MOST_LISTED, SUPPORT_FOLDERS, is_main, is_skipped, is_unicode
from ...store.records import PLATFORM
from ...text.encoding import decode, is_binary
from ...text.phrases import some
from ..packages import File, is_noise, size_problem
from .find import FoundSkill
from .plugins import plugin_root
from .tree import FolderTree, Node, Tree, is_under, joined

_NAMED = 5
_WARNINGS = {
    "left": "left out {} (hidden or vendor files, or links out of the source).",
    "unportable": "left out {}, because this system cannot hold such a name, or two that differ only in letter case.",
    "pointer": "{} came as a Git LFS pointer, without its content. Run `git lfs pull` in a clone, and import that.",
    "beyond": "it points to {}, which did not come: hidden, too large, or outside the source.",
    "neighbour": "it points to skills that did not come: {}. Add each with --skill.",
    "script": "{} may not work here: a script looks for files where they were, and its paths are not filled in.",
}


class Gathering:
    """Collects one skill's files. `coming` has the real paths of the skills beside it, whose files need no copy."""

    def __init__(self, tree: Tree, skill: FoundSkill, coming: Collection[str], source_names: Collection[str]) -> None:
        self._tree, self._skill, self._coming, self._source_names = tree, skill, coming, source_names
        self._folder = tree.real_path(skill.path)
        self._root = plugin_root(tree, self._folder)
        self._nodes: dict[str, Node] = {}
        self._size = 0
        self._unread: deque[str] = deque()
        self._faults: dict[str, dict[str, None]] = {}
        self.is_partial = False
        """The skill stands at the top of a source that is too large for one, so only what it uses comes."""

    @property
    def warnings(self) -> Iterator[str]:
        if self.is_partial:
            yield (
                f"{self._skill.shown}: the source is past the limit of {limits.SKILL_FILES} files or "
                f"{limits.SKILL_BYTES // limits.MIB} MiB for one skill, so only the files that the skill names came."
            )
        for kind, items in self._faults.items():
            yield f"{self._skill.shown}: {_WARNINGS[kind].format(some(list(items), _NAMED))}"

    def files(self, inner: list[FoundSkill]) -> dict[str, File]:
        """Reads them, SKILL.md first. `inner` are the skills inside this one, which may use its files."""
        if self._skill.problem or not _can_be_stored(self._skill.id):
            raise InvalidError(self._skill.problem or "Windows cannot hold a folder of that name. Rename it.")
        tree, main = self._tree, self._tree.main_of(self._skill.path) or ""
        first = {main: tree.listing(self._skill.path)[main]}
        own = first | dict(sorted(self._walk(self._skill.path, "")))
        if self._add(own):
            self._follow_all()
        elif self._skill.path or all(name == main or name.partition("/")[0] in SUPPORT_FOLDERS for name in own):
            raise InvalidError(size_problem(len(own), sum(map(tree.size, own.values()))))
        else:
            self._take_what_is_used(first, inner)
        files = {name: File(tree.read(node), tree.mode(node)) for name, node in self._storable()}
        for name in (name for name, file in files.items() if is_lfs_pointer(file.data)):
            self._note("pointer", name)
        return files

    def _take_what_is_used(self, main: dict[str, Node], inner: list[FoundSkill]) -> None:
        self.is_partial, self._faults = True, {}
        self._add(main)
        self._follow_next()
        for skill in inner:
            for name, node in self._walk(skill.path, f"{skill.path}/", quietly=True):
                if is_markdown(name):
                    self._follow(name, node, is_inner=True)
        self._follow_all()
        # The skill's own scripts come if there is room, but a repository's `scripts` are as often for its build.
        for folder in ("references", "templates"):
            self._add(dict(self._walk(folder, f"{folder}/")))
        self._follow_all()

    def _walk(
        self, folder: str, prefix: str, links: frozenset[str] = frozenset(), quietly: bool = False
    ) -> Iterator[tuple[str, Node]]:
        """The files below a folder that belong to no inner skill, each under its name in the skill."""
        found = 0
        for leaf, node in self._tree.listing(folder).items():
            name, path = prefix + leaf, posixpath.join(folder, leaf)
            if is_noise(leaf) or found > MOST_LISTED:
                continue
            if node.kind == "folder" and name.partition("/")[0] not in SUPPORT_FOLDERS and self._tree.main_of(path):
                continue
            if not self._may_come(name, node) or node.real in links or len(links) > 3:
                if not quietly and (node.kind != "folder" or not all(map(is_noise, self._tree.listing(path)))):
                    self._note("left", name)
            elif node.kind == "file":
                found += 1
                yield name, node
            else:
                for each in self._walk(path, f"{name}/", links | {node.real} if node.is_link else links, quietly):
                    found += 1
                    yield each

    def _may_come(self, name: str, node: Node) -> bool:
        if node.kind == "broken" or (node.is_link and not self._tree.may_follow(node, self._skill.path)):
            return False
        name += "/" if node.kind == "folder" else ""
        return is_unicode(name) and not is_skipped(name) and name.count("/") <= limits.FOLDER_DEPTH

    def _add(self, nodes: dict[str, Node]) -> bool:
        """Adds all of the files, or none if the skill would be past its limits."""
        new = {name: node for name, node in nodes.items() if name not in self._nodes}
        size = self._size + sum(map(self._tree.size, new.values()))
        if size_problem(len(self._nodes) + len(new), size):
            return False
        self._nodes, self._size = self._nodes | new, size
        self._unread += new
        return True

    def _follow_all(self) -> None:
        while self._unread:
            self._follow_next()

    def _follow_next(self) -> None:
        name = self._unread.popleft()
        self._follow(name, self._nodes[name])

    def _follow(self, file: str, node: Node, is_inner: bool = False) -> None:
        """Brings what a text leads to. An inner skill's text only asks for files of this one."""
        if self._tree.size(node) > limits.SKILL_MD_BYTES:
            return
        data = self._tree.read(node)
        if not (is_markdown(file) or (is_script(file, data) and not is_binary(data))):
            return
        found = mentions(decode(data).text, is_markdown(file))
        names_root = any(mention.start == "root" for mention in found)
        for mention in found:
            if not (mention.is_pointer or (self._may_be_meant(mention, file, names_root) and not is_inner)):
                continue
            if next(readings(mention, file, ()), "") in self._nodes and not mention.needs_old_home:
                continue
            target = next(self._targets(mention, file, names_root), None)
            if is_inner:
                if target and self._owner(target[1]) == self._folder:
                    self._bring(target[1], target[1], mention)
            elif target:
                is_copy = self._bring(*target, mention)
                stays_apart = is_copy and not file.startswith(f"{SHARED}/")
                if not is_markdown(file) and (stays_apart or mention.needs_old_home):
                    self._note("script", file)
            elif is_markdown(file) and (mention.start == "root" or self._leaves_source(mention, file)):
                self._note("beyond", mention.written)

    def _may_be_meant(self, mention: Mention, file: str, names_root: bool) -> bool:
        """Whether a bare path such as `bin/run` may be the source's. It is as often one in the reader's project."""
        is_reference = is_markdown(mention.path) and mention.path.partition("/")[0] in SUPPORT_FOLDERS
        is_import = mention.path.startswith("./") and not is_markdown(file)
        return is_reference or is_import or (is_main(file) and (names_root or self.is_partial))

    def _targets(self, mention: Mention, file: str, names_root: bool) -> Iterator[tuple[str, str]]:
        """Each reading of a mention that leads to something, with that thing's path in the source."""
        for reading in readings(mention, file, (leaf_of(self._skill.path), self._skill.name, leaf_of(self._skill.id))):
            from_root = is_under(reading, ROOT)
            if from_root and not file.startswith(ROOT) and not self._means_root(mention, names_root):
                continue
            path = joined(self._root, reading[len(ROOT) + 1 :]) if from_root else joined(self._folder, reading)
            if self._tree.reaches(path) and (self._tree.node(path) or is_under(self._folder, path)):
                yield reading, path

    def _means_root(self, mention: Mention, names_root: bool) -> bool:
        if mention.start == "old":
            return any(f"skills/{name}/" in mention.path for name in self._source_names)
        return names_root or is_markdown(mention.path)

    def _leaves_source(self, mention: Mention, file: str) -> bool:
        reading = next(readings(mention, file, ()), "") if mention.leads_up else ""
        if not (mention.is_link or is_main(file)):
            return False
        return bool(posixpath.splitext(reading)[1]) and not self._tree.reaches(joined(self._folder, reading))

    def _bring(self, reading: str, path: str, mention: Mention) -> bool:
        """Adds a file or folder unless it is there already, and says whether it took a copy from outside the skill."""
        node = self._tree.node(path)
        if node and node.kind == "folder" and self._tree.main_of(path):
            path = self._tree.real_path(path)
        owner = self._owner(path)
        if node is None or is_under(self._folder, path):
            return False
        if owner == self._folder:
            if self.is_partial:
                self._copy(posixpath.relpath(path, self._folder or "."), path, node, mention)
        elif owner is not None and owner in self._coming:
            if mention.is_pointer and is_skipped(posixpath.relpath(path, owner or ".")):
                self._note("beyond", mention.written)
        elif owner is not None and (path == owner or is_main(leaf_of(path))):
            self._note("neighbour", owner or ".")
        else:
            return self._copy(landing(reading), path, node, mention)
        return False

    def _copy(self, name: str, path: str, node: Node, mention: Mention) -> bool:
        # On a person's disk, a dot-file beside skills is a client's settings or keys more often than not.
        is_private = isinstance(self._tree, FolderTree) and leaf_of(name).startswith(".")
        if self._may_come(name, node) and not is_private:
            if node.kind == "folder":
                if self._add(dict(self._walk(path, f"{name}/", quietly=True))):
                    return True
            elif self._add({name: node}):
                folder = posixpath.dirname(path)
                # A script needs the modules beside it.
                is_apart = not (is_under(self._folder, folder) or self._tree.main_of(folder))
                if is_apart and is_script(name, self._tree.read(node)):
                    self._add(dict(self._walk(folder, f"{posixpath.dirname(name)}/", quietly=True)))
                return True
        if mention.is_pointer:
            self._note("beyond", mention.written)
        return False

    def _owner(self, path: str) -> str | None:
        """The folder of the innermost skill that holds a path. A template in a support folder is no skill."""
        owner = None
        for folder in reversed([path, *self._tree.above(path)]):
            below = posixpath.relpath(folder or ".", owner or ".").partition("/")[0]
            is_template = owner is not None and below in SUPPORT_FOLDERS and folder != self._folder
            if not is_template and self._tree.main_of(folder):
                owner = folder
        return owner

    def _storable(self) -> Iterator[tuple[str, Node]]:
        """The files without those whose names this system's disks cannot hold."""
        seen: set[str] = set()
        for name, node in self._nodes.items():
            key = fold(name) if PLATFORM != "linux" else name
            if key in seen or not _can_be_stored(name):
                self._note("unportable", name)
            else:
                seen.add(key)
                yield name, node

    def _note(self, kind: str, item: str) -> None:
        self._faults.setdefault(kind, {})[item] = None


def _can_be_stored(path: str) -> bool:
    return PLATFORM != "windows" or all(map(is_portable, path.split("/")))
