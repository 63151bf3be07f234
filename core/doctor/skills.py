"""What is wrong with skills: each on its own, and their ids and names together."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator

from .. import limits
from ..errors import Action, SkillkeepError
from ..library.neighbours import Neighbours
from ..skills.document import read_skill
from ..skills.flaws import flaws_of
from ..store.catalogue import Catalogue, fold
from ..store.files import own_files, read_bytes, served_files
from ..store.layout import BUNDLED, HOME, project_in
from ..store.records import Skill
from ..text.credentials import find_secrets
from ..text.encoding import decode, is_binary
from ..text.hazards import hazards
from ..text.phrases import some
from .findings import NAMED, Finding
from .paths import check_paths


def may_fix(skill: Skill) -> bool:
    """Whether `--fix` may change a skill. A pinned one is left as it is, and an installed one as its source has it."""
    return skill.root == HOME and skill.origin != "installed" and skill.pin != "locked"


def main_path(skill: Skill) -> str:
    return str(skill.path / skill.main)


def check_catalogue(catalogue: Catalogue, projects: Collection[str]) -> Iterator[Finding]:
    for skill in catalogue.problems:
        yield Finding(main_path(skill), "error", f"{skill.id} is not served. {skill.problem}", cause=skill.problem)
    for loser, winner in catalogue.shadowed:
        if loser.root != BUNDLED:
            message = f"{loser.id} is shadowed: {winner.path} has the same id, and is served instead. Rename one."
            yield Finding(str(loser.path), "warning", message, cause="shadowed")
    # Each project has names of its own, which come before the global ones.
    by_name: dict[tuple[str | None, str], list[Skill]] = defaultdict(list)
    for skill in catalogue.served.values():
        if skill.state != "archived":
            project = project_in(skill.id)
            by_name[project if project in projects or skill.in_checkout else None, fold(skill.name)].append(skill)
    for skills in by_name.values():
        if len(skills) > 1:
            ids = some(sorted(skill.id for skill in skills), NAMED)
            for skill in (skill for skill in skills if skill.root != BUNDLED):
                message = f"The name {skill.name!r} is shared by {ids}. Open each by its id, or rename one."
                yield Finding(main_path(skill), "warning", message, cause="shared name")


def check_skill(catalogue: Catalogue, skill: Skill) -> Iterator[Finding]:
    served = served_files(skill)
    own = [file for file, _ in own_files(skill.directory)]
    for file in sorted(set(own) - set(served)):
        if not any(other.startswith(file + "/") for other in served) and os.path.islink(skill.path / file):
            where = "out of the skill" if os.path.exists(skill.path / file) else "nowhere"
            message = f"This link leads {where}, so it is not served as one of the skill's files. Put a copy there."
            yield Finding(str(skill.path / file), "warning", message)
    size, neighbours = 0, Neighbours(catalogue, skill)
    for file in sorted({*own} & {*served})[: limits.SKILL_FILES]:
        path = str(skill.path / file)
        try:
            size += os.path.getsize(path)
            if size <= limits.SKILL_BYTES or file == skill.main:
                data = read_bytes(path, limits.SKILL_BYTES, file)
                yield from _check_file(skill, file, data)
                yield from check_paths(neighbours, skill, file, data)
        except OSError as error:
            yield Finding(path, "warning", f"It cannot be read: {error.strerror}. Check its permissions.")
        except SkillkeepError as error:
            yield Finding(path, "warning", str(error))
    if len(own) > limits.SKILL_FILES or size > limits.SKILL_BYTES:
        message = (
            f"{skill.id} is past the limit of {limits.SKILL_FILES} files or {limits.SKILL_BYTES // limits.MIB} MiB, "
            "so it cannot grow, hosts may refuse it, and only a part was checked. Move the bulk out."
        )
        yield Finding(str(skill.path), "warning", message, cause="size")


def _check_file(skill: Skill, file: str, data: bytes) -> Iterator[Finding]:
    path = str(skill.path / file)
    if file != skill.main:
        if not is_binary(data):
            yield from check_text(path, decode(data).text, skill)
        return
    document = read_skill(data, skill.leaf_name)
    for flaw in flaws_of(document):
        yield Finding(path, "warning", flaw.message, flaw.is_fixable and may_fix(skill), f"format: {flaw.kind}")
    yield from check_text(path, document.decoded.text, skill)


def check_text(path: str, text: str, skill: Skill | None = None) -> Iterator[Finding]:
    for warning in hazards(text):
        yield Finding(path, "warning", warning, cause="hazard")
    if secrets := find_secrets(text):
        lines = some([f"{secret.line} ({secret.kind})" for secret in secrets], NAMED)
        start = f"Line {lines} holds" if len(secrets) == 1 else f"Lines {lines} hold"
        purge = f" History keeps a copy until {Action('purge', skill.id)}." if skill and skill.in_home else ""
        message = f"{start} what looks like a credential. Take it out and change the secret.{purge}"
        yield Finding(path, "warning", message, cause="credential")
