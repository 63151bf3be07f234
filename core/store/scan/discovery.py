"""Finding the skills under a root, and reading only those that changed."""

import errno
import os
from collections import deque
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import attrgetter

from ... import limits
from ...errors import SkillkeepError
from ...skills.document import CODEX_FILE, CODEX_FOLDER, is_manual_in_codex, read_skill
from ...text.quoting import visible
from ..files import (
    SUPPORT_FOLDERS,
    fingerprint,
    is_conflict_copy,
    is_main,
    is_unicode,
    is_within,
    read_bytes,
    skips_folder,
    stamp_of,
)
from ..layout import ARCHIVE, BUNDLED, WRITABLE_ROOTS
from ..records import Root, Skill, digest_of, skill_id

Enter = Callable[[str, bool], None]
"""Is told of each folder before it is read, and, with True, of each link before it is followed."""
OnArrival = Callable[[Skill], None] | None


def discover(
    root: Root, known: Mapping[str, Skill], enter: Enter = lambda folder, is_link: None, on_arrival: OnArrival = None
) -> dict[str, Skill]:
    """Maps each folder to its skill. An unchanged skill is the very object in `known`, and a new one has key 0."""
    return _Walk(root, known, enter, on_arrival).run()


def examine(root: Root, folder: str, known: Skill | None) -> Skill | None:
    """Returns the skill that one folder holds now, if any."""
    if known and _is_unchanged(known, known.directory):
        return known
    path = f"{root.path}/{folder}"
    if not os.path.lexists(path.rstrip("/")):
        return None
    try:
        return _look(root, folder, os.path.realpath(path), known)[0]
    except OSError as error:
        return _unreadable(root, folder, known, error)


def _is_unchanged(skill: Skill, folder: str, within: int | None = None) -> bool:
    if not skill.stamp:
        return False
    try:
        main = os.stat(f"{folder}/{skill.main}", dir_fd=within)
        return skill.stamp == fingerprint(main, os.stat(folder, dir_fd=within).st_mtime_ns)
    except OSError:
        return False


@contextmanager
def _opened(path: str) -> Generator[tuple[str, int | None]]:
    """Opens a folder, and gives a prefix and descriptor for its entries. A descriptor makes each look-up quicker."""
    descriptor = None
    if os.stat in os.supports_dir_fd:
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))
    try:
        yield f"{path}/" if descriptor is None else "", descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


class _Walk:
    def __init__(self, root: Root, known: Mapping[str, Skill], enter: Enter, on_arrival: OnArrival) -> None:
        self._root, self._known, self._enter, self._on_arrival = root, known, enter, on_arrival
        self._found: dict[str, Skill] = {}
        self._visited: set[str] = set()
        # Links wait until the real folders are done, so that a skill with two paths keeps its real one.
        self._links: deque[tuple[str, bool]] = deque()

    def run(self) -> dict[str, Skill]:
        real = os.path.realpath(self._root.path)
        if os.path.isdir(real):
            self._visit("", real, in_skill=False, linked=False)
        if self._links:
            # `_keep_unchanged` does not note its folders, since only a link can lead to one again.
            self._visited.update(real + os.sep + folder.replace("/", os.sep) for folder in self._found)
        while self._links:
            self._follow(*self._links.popleft())
        return self._found

    def _visit(self, folder: str, real: str, in_skill: bool, linked: bool) -> None:
        if real in self._visited:
            return
        self._visited.add(real)
        self._enter(folder, False)
        known = self._known.get(folder)
        try:
            skill, inside = _look(self._root, folder, real, known)
        except OSError as error:
            skill, inside = _unreadable(self._root, folder, known, error), []
        if skill:
            self._keep(folder, skill)
        in_skill = in_skill or bool(skill and folder)
        if inside and folder.count("/") + 1 >= limits.FOLDER_DEPTH:
            if not in_skill:
                cause = f"Folders below it are past the limit of {limits.FOLDER_DEPTH} deep. Move their skills up."
                self._report(folder, cause)
            return
        prefix = folder + "/" if folder else ""
        for entry in inside if linked or not inside else self._keep_unchanged(prefix, inside):
            if not is_unicode(entry.name):
                shown = os.fsencode(entry.name).decode("utf-8", "backslashreplace")
                self._report(prefix + shown, "The folder's name is not valid UTF-8. Rename it.")
            elif entry.name.splitlines() != [entry.name]:
                # Its id would start a line of its own in every reply that names it.
                self._report(prefix + visible(entry.name), "The folder's name holds a line break. Rename it.")
            elif is_conflict_copy(entry.name):
                if not in_skill:
                    self._report(
                        prefix + entry.name, "It is a conflict copy. Merge it with the original, or rename it."
                    )
            elif entry.is_symlink():
                self._links.append((prefix + entry.name, in_skill))
            else:
                self._visit(prefix + entry.name, real + os.sep + entry.name, in_skill, linked)

    def _keep_unchanged(self, prefix: str, inside: list[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
        """Gives the entries that need a look inside. A sweep spends nearly all its time here."""
        rest: list[os.DirEntry[str]] = []
        with _opened(f"{self._root.path}/{prefix}") as (way, descriptor):
            for entry in inside:
                known = self._known.get(prefix + entry.name)
                if known and known.leaf and not (known.link or entry.is_symlink()):
                    self._enter(known.folder, False)
                    if _is_unchanged(known, way + entry.name, descriptor):
                        self._found[known.folder] = known
                        continue
                rest.append(entry)
        return rest

    def _follow(self, folder: str, in_skill: bool) -> None:
        self._enter(folder, True)
        path = f"{self._root.path}/{folder}"
        try:
            real = os.path.realpath(path, strict=True)
        except OSError as error:
            if not in_skill and (skill := _unreadable(self._root, folder, self._known.get(folder), error)):
                self._keep(folder, skill)
            return
        if is_within(os.path.realpath(os.path.dirname(path)), real) or is_within(self._root.real, real):
            if not in_skill:
                self._report(folder, "It is a link to a folder above itself, which makes a loop. Remove the link.")
        elif os.path.isdir(real):
            self._visit(folder, real, in_skill, linked=True)

    def _report(self, folder: str, problem: str) -> None:
        self._keep(folder, _with_problem(self._root, folder, self._known.get(folder), problem))

    def _keep(self, folder: str, skill: Skill) -> None:
        if self._on_arrival and not skill.key and folder not in self._found:
            self._on_arrival(skill)
        self._found[folder] = skill


def _look(root: Root, folder: str, real: str, known: Skill | None) -> tuple[Skill | None, list[os.DirEntry[str]]]:
    """The skill in a folder, if any, and the entries below it that may hold more."""
    path = f"{root.path}/{folder}"
    folder_time = os.stat(path).st_mtime_ns
    with os.scandir(path) as listing:
        listed = sorted(listing, key=attrgetter("name"))
    main = next((entry for entry in listed if is_main(entry.name) and not entry.is_dir(follow_symlinks=False)), None)
    inside = [
        entry
        for entry in listed
        if entry is not main and not skips_folder(entry.name) and (entry.is_symlink() or entry.is_dir())
    ]
    if main is None:
        return None, inside
    if not folder and root.name in WRITABLE_ROOTS:
        problem = f"{main.name} lies directly in {root.name}/. Move it into a folder of its own."
        return _with_problem(root, folder, known, problem), inside
    inside = [entry for entry in inside if entry.name not in SUPPORT_FOLDERS]
    if main.is_symlink():
        real = os.path.dirname(os.path.realpath(main.path))
    link = "" if real == os.path.normpath(f"{root.real}/{folder}") or not is_unicode(real) else real
    seen = replace(known) if known else _blank(root, folder)
    seen.main, seen.link, seen.leaf = main.name, link, not inside
    for_codex = f"{path}/{CODEX_FILE}" if any(entry.name == CODEX_FOLDER for entry in inside) else ""
    skill = _read(seen, main.path, folder_time, for_codex)
    if skill.problem and root.name == ARCHIVE and known and known.name and main.is_symlink():
        return known, inside
    return (known if skill == known else skill), inside


def _read(skill: Skill, path: str, folder_time: int, for_codex: str) -> Skill:
    try:
        stamp = stamp_of(os.stat(path), folder_time)
        if for_codex:
            with suppress(OSError):
                # An edit of that file changes neither SKILL.md nor the skill's own folder.
                other = stamp_of(os.stat(for_codex))
                stamp = stamp and other and hash((stamp, other))
        if stamp and stamp == skill.stamp:
            return skill
        data = read_bytes(path, limits.SKILL_MD_BYTES, skill.main)
    except OSError as error:
        return replace(skill, stamp=0, problem=_explain(error, skill.main, path))
    except SkillkeepError as error:
        return replace(skill, stamp=0, problem=str(error))
    skill.stamp, digest = stamp, digest_of(data)
    if digest == skill.digest and skill.when_to_use is not None and not (skill.problem or skill.manual or for_codex):
        return skill
    try:
        document = read_skill(data, skill.leaf_name)
    except SkillkeepError as error:
        return replace(skill, digest=digest, problem=str(error))
    skill.digest, skill.problem, skill.name, skill.description = digest, "", document.name, document.description
    skill.platforms, skill.when_to_use = " ".join(document.platforms), document.when_to_use
    skill.manual = document.manual
    if for_codex and not skill.manual:
        with suppress(OSError, SkillkeepError):
            skill.manual = is_manual_in_codex(read_bytes(for_codex, limits.SKILL_MD_BYTES, CODEX_FILE))
    return skill


def _blank(root: Root, folder: str) -> Skill:
    origin = "bundled" if root.name == BUNDLED else "user"
    state = "archived" if root.name == ARCHIVE else "active"
    return Skill(root.path, 0, root.name, folder, skill_id(root, folder), origin=origin, state=state)


def _with_problem(root: Root, folder: str, known: Skill | None, problem: str) -> Skill:
    skill = replace(known or _blank(root, folder), main="", stamp=0, leaf=False, problem=problem)
    return known if known and skill == known else skill


def _unreadable(root: Root, folder: str, known: Skill | None, error: OSError) -> Skill | None:
    path = f"{root.path}/{folder}"
    if isinstance(error, (FileNotFoundError, NotADirectoryError)) and not os.path.islink(path):
        return None
    # A relative link can lose its way in the archive. It finds it again when restored, so it must stay listed.
    if root.name == ARCHIVE and known and known.name and os.path.islink(path):
        return known
    return _with_problem(root, folder, known, _explain(error, "The folder", path))


def _explain(error: OSError, what: str, path: str) -> str:
    if error.errno == errno.ELOOP:
        return f"{what} is a link that leads back to itself, in a loop. Mend or remove the link."
    if isinstance(error, FileNotFoundError) and os.path.islink(path):
        return f"{what} is a link whose target does not exist. Mend or remove the link."
    return f"{what} cannot be read: {error.strerror}. Check its permissions."
