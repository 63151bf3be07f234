"""Building the edits of a skill's files. `validation.py` judges what they give."""

import os
import re

from ... import limits
from ...errors import Action, ConflictError, InvalidError, NotFoundError
from ...library.callers.audience import Audience
from ...library.neighbours import Neighbours
from ...library.resolve import legal_spelling
from ...library.view import clean_path
from ...skills.document import shortened
from ...skills.links import links, mentioned_files
from ...skills.lint import mend_slips
from ...skills.names import is_portable, leaf_of, name_problem
from ...skills.yaml_values import render
from ...store.catalogue import fold
from ...store.files import is_main
from ...store.journal.draft import Draft
from ...store.layout import HOME, project_in
from ...store.records import Skill
from ...text.encoding import Decoded, decode, is_binary, with_line_feeds
from ..operations import CopyOperation, FileOperation, SkillOperation
from .patch import patched

_CATEGORY = re.compile(r"[a-z0-9](?:[a-z0-9._-]{0,62}[a-z0-9_-])?")
_HERMES_NAME = re.compile(r"[a-z0-9][a-z0-9._-]*")
_EXAMPLES = {
    "content": "the whole SKILL.md, with `name` and `description` in its frontmatter",
    "old_string": "the exact text to replace, copied from the skill",
    "new_string": "the text to put in its place; an empty one removes it",
    "file_path": "a path such as references/notes.md",
    "file_content": "the file's whole text",
}


class SkillEditor:
    def __init__(self, draft: Draft, audience: Audience, warnings: list[str]) -> None:
        self._draft, self._audience, self._warnings = draft, audience, warnings

    def create(self, operation: SkillOperation) -> tuple[Skill, str]:
        folder = new_folder(self._draft, operation.name, operation.category or "")
        require_free(self._draft, folder)
        content = _needed(operation, "content")
        name = leaf_of(folder)
        if operation.action == "append" and not content.lstrip().startswith("---"):
            description = shortened(" ".join(content.split()).lstrip("#-* "), 300)
            head = render("name", name) + render("description", description)
            content = f"---\n{head}---\n\n{content.strip()}\n"
        skill = self._draft.add_skill(folder, origin="agent")
        self._save(skill, skill.main, content.removeprefix("\ufeff"))
        return skill, f"Created {skill.id}."

    def change(self, skill: Skill, operation: SkillOperation) -> str:
        if operation.action in ("write_file", "remove_file"):
            _needed(operation, "file_path")
        file = self._file(skill, operation.file_path) if operation.file_path else skill.main
        match operation.action:
            case "remove_file":
                return self._remove(skill, file)
            case "patch":
                return self._patch(skill, file, operation)
            case "append":
                return self._append(skill, file, _needed(operation, "content"))
            case _:
                text = _needed(operation, "content" if operation.action == "edit" else "file_content", blank=True)
                old = self._draft.read(skill, file)
                if old and not is_binary(old):
                    text = Neighbours(self._draft.catalogue, skill).unfilled(text, decode(old).text)
                self._save(skill, file, text)
                return f"{'Wrote' if old is None else 'Rewrote'} {skill.id}/{file}."

    def copy(self, source: Skill, skill: Skill, operation: CopyOperation) -> str:
        origin, file = self._file(source, operation.source_path, new=False), self._file(skill, operation.file_path)
        data = self._draft.read(source, origin)
        if data is None:
            raise self._no_file(source, origin)
        if is_main(file):
            raise InvalidError(f"A copy cannot replace {skill.id}/{file}.", "Copy it to a path under references/.")
        if self._draft.read(skill, file) not in (None, data):
            raise ConflictError(f"{skill.id} already has a different {file}.", "Copy it to another path.")
        side = self._draft.side(source, origin)
        self._draft.write(skill, file, data, side[0].mode if side and not side[0].is_link else None)
        return f"Copied {source.id}/{origin} to {skill.id}/{file}."

    def put(self, skill: Skill, operation: FileOperation) -> str:
        file = clean_path(operation.file_path)
        if (data := operation.data) is None:
            return self._remove(skill, file) if file in self._draft.files(skill) else f"{skill.id} has no {file}."
        mode = 0o755 if operation.executable else 0o644
        self._draft.write(skill, file, data, None if operation.executable is None else mode)
        return f"Wrote {skill.id}/{file}."

    def _patch(self, skill: Skill, file: str, operation: SkillOperation) -> str:
        old = operation.old_string or _needed(operation, "old_string")
        new = _needed(operation, "new_string", blank=True)
        text = self._text(skill, file).text
        neighbours = Neighbours(self._draft.catalogue, skill)
        old, new = neighbours.unfilled(old, text), neighbours.unfilled(new, text)
        places = text.count(old) if operation.replace_all else 1
        if places * (len(new) - len(old)) > limits.SKILL_BYTES:
            raise InvalidError(f"The result would be past the limit of {limits.SKILL_BYTES // limits.MIB} MiB a skill.")
        text, places = patched(text, old, new, operation.replace_all, f"{skill.id}/{file}")
        self._save(skill, file, text)
        return f"Patched {skill.id}/{file}" + (f" in {places} places." if places > 1 else ".")

    def _append(self, skill: Skill, file: str, content: str) -> str:
        decoded, addition = self._text(skill, file), with_line_feeds(content).strip()
        plain = with_line_feeds(decoded.text)
        if re.search(rf"^[ \t]*(?:[-*] )?{re.escape(addition)}[ \t]*$", plain, re.MULTILINE):
            return f"{skill.id}/{file} already says that."
        gap = "\n" * max(2 - (len(plain) - len(plain.rstrip("\n"))), 0)
        self._save(skill, file, decoded.text + f"{gap}{addition}\n".replace("\n", decoded.newline))
        return f"Added to {skill.id}/{file}."

    def _remove(self, skill: Skill, file: str) -> str:
        if is_main(file):
            raise InvalidError(
                f"A skill cannot be without its {file}.", f"To retire {skill.id}, use the action delete."
            )
        if file not in self._draft.files(skill):
            raise self._no_file(skill, file)
        self._draft.remove(skill, file)
        text = self._text(skill, skill.main).text
        if file in (*links(text), *mentioned_files(text)):
            self._warnings.append(f"{skill.id}/{skill.main} still refers to {file}. Patch that out.")
        return f"Removed {skill.id}/{file}."

    def _save(self, skill: Skill, file: str, text: str) -> None:
        """Writes text in the encoding and line endings that the file has."""
        old = self._draft.read(skill, file)
        decoded = decode(old) if old and not is_binary(old) else Decoded("")
        if is_instructions(self._draft, skill, file):
            text = mend_slips(text, skill.leaf_name, old)
        self._draft.write(skill, file, decoded.encode(text))

    def _text(self, skill: Skill, file: str) -> Decoded:
        data = self._draft.read(skill, file)
        if data is None:
            raise self._no_file(skill, file)
        if is_binary(data):
            raise InvalidError(f"{skill.id}/{file} is not text, so it cannot be patched.", "Replace it whole.")
        return decode(data)

    def _file(self, skill: Skill, given: str, new: bool = True) -> str:
        """The path as the skill already spells it, since some disks would take either spelling for it."""
        path = clean_path(given)
        if is_main(path):
            return skill.main
        files = self._files(skill)
        if alike := [path] if path in files else [file for file in files if fold(file) == fold(path)]:
            return alike[0]
        if inside := [file for file in files if file.startswith(path + "/")]:
            raise InvalidError(f"{path} is a folder of {skill.id}.", f"Name a file, such as {inside[0]}.")
        if new and (bad := next((part for part in path.split("/") if not is_portable(part)), None)):
            raise InvalidError(f"{bad!r} is not a name that every system can store.", "Choose a plainer one.")
        return path

    def _no_file(self, skill: Skill, file: str) -> NotFoundError:
        return NotFoundError(f"{skill.id} has no file {file}.", f"Its files: {', '.join(self._files(skill)[:30])}.")

    def _files(self, skill: Skill) -> list[str]:
        return self._audience.allowed_files(skill, self._draft.files(skill))


def new_folder(draft: Draft, name: str, category: str = "") -> str:
    """The folder for a new id. Its name and its new categories must be valid, and storable on every system."""
    *categories, leaf = f"{category.strip()}/{name.strip()}".split("/")
    leaf = legal_spelling(leaf) if _HERMES_NAME.fullmatch(leaf) else leaf
    if problem := name_problem(leaf):
        raise InvalidError(problem)
    if os.path.isabs(name) or os.path.isabs(category):
        raise InvalidError("A name or category cannot start with a slash.", "Give one such as devops.")
    above = checked_categories(draft, categories)
    if not is_portable(leaf):
        raise InvalidError(f"{leaf!r} is not a name that every system can store.", "Choose another.")
    return f"{above}/{leaf}" if above else leaf


def checked_categories(draft: Draft, given: list[str]) -> str:
    """Joins categories into a folder, and refuses one that neither exists nor is a valid name for a new one."""
    categories = [category for category in given if category]
    if len(categories) >= limits.FOLDER_DEPTH:
        raise InvalidError(f"That is past the limit of {limits.FOLDER_DEPTH} folders deep.", "Use fewer categories.")
    folder = draft.home / HOME
    for category in categories:
        exists = os.path.isdir(folder) and category in os.listdir(folder)
        is_project = folder == draft.home / HOME and project_in(f"{category}/") in draft.projects
        if category.startswith("@") and folder == draft.home / HOME and not (exists or is_project):
            raise InvalidError(
                f"{category!r:.80} is not a valid category, since no project has that name.",
                "{} names the projects. One that has nothing yet is known only inside its repository.",
                Action("project list"),
            )
        if not (exists or is_project) and (not _CATEGORY.fullmatch(category) or not is_portable(category)):
            raise InvalidError(
                f"{category!r:.80} is not a valid category.", "Use lower-case letters, digits and hyphens."
            )
        folder /= category
    return "/".join(categories)


def require_free(draft: Draft, id: str) -> None:
    """Refuses an id that a live skill has, or a category of read-only skills."""
    if twin := draft.catalogue.live(id):
        if twin.disabled:
            raise ConflictError(f"The id {id} is taken by a skill that the user has disabled.", "Choose another name.")
        if twin.in_home:
            taken = f"A skill named {twin.id} already exists. Nothing was changed."
            raise ConflictError(taken, "Patch it, or choose another name.")
        raise ConflictError(f"A read-only skill named {twin.id} already exists.", "Choose another name.")
    below = id + "/"
    inside = [other for other in draft.catalogue.served.values() if other.id.startswith(below)]
    if any(not (other.in_home or other.in_checkout) for other in inside):
        raise ConflictError(f"A category named {id} already exists. Nothing was changed.", "Choose another name.")


def is_instructions(draft: Draft, skill: Skill, file: str) -> bool:
    """Whether a file is the skill's SKILL.md, or another of its files to which SKILL.md is a link."""
    if is_main(file):
        return True
    if (found := draft.before.get(skill.key)) is None:
        return False
    return os.path.realpath(found.path / file) == os.path.realpath(found.path / found.main)


def _needed(operation: SkillOperation, argument: str, blank: bool = False) -> str:
    value: str | None = getattr(operation, argument)
    if value is None or not (blank or value.strip()):
        raise InvalidError(f"{operation.action} needs {argument}: {_EXAMPLES[argument]}.", "Call again with it.")
    return value
