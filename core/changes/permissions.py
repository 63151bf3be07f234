"""Who may change what. It judges a draft by its result, so every route to one result gets the same answer."""

import os
from dataclasses import replace
from functools import cached_property

from ..config import Config
from ..errors import Action, RefusedError, SkillkeepError
from ..library.callers.access import Actor, may_read, require_writer, why_read_only
from ..library.callers.audience import Audience
from ..search.analysis import read_body
from ..skills.document import Document, read_skill
from ..store.files import SUPPORT_FOLDERS, is_main, is_within
from ..store.journal.draft import Draft
from ..store.layout import ARCHIVE, HOME, PROJECTS_FILE, is_memory, memory_target, project_in
from ..store.records import NO_SKILL, PIN_STRENGTH, Skill
from ..text.encoding import decode

_COPY = "To make a copy that you can change, view it and create a skill with that content under another name."


class NeedsApproval(RefusedError):
    """The change is sound, but only a person's yes can land it. Stage it as a dream."""

    def __init__(self, reasons: list[str]) -> None:
        super().__init__(f"This needs a person's approval: {'; '.join(reasons)}.")
        self.reasons = reasons


class Guard:
    """Each check raises what is refused, and gives the reasons for which a person must approve."""

    def __init__(self, draft: Draft, actor: Actor, config: Config, audience: Audience) -> None:
        self._draft, self._catalogue, self._actor, self._config = draft, draft.catalogue, actor, config
        if actor.is_courier:
            self._actor = replace(actor, kind="person")
        self._audience = audience

    def writing(self) -> list[str]:
        """Checks any write at all."""
        require_writer(self._actor)
        if not self._actor.may_apply:
            return ["this token can only propose"]
        if self._actor.is_courier:
            return ["only a person takes what an update or a sync has brought"]
        if self._actor.kind == "agent" and self._config.writes == "review":
            return ['the settings say writes = "review"']
        return []

    def editing(self, skill: Skill) -> list[str]:
        """Checks a change to a skill's files. The strictest of the skills that hold them decides."""
        skill = self._draft.before.get(skill.key, skill)
        return self._skill(skill) + self._path(self._real(skill), skill)

    def result(self, key: int) -> list[str]:
        """Checks all that the draft does to one skill, or to memory and guidance."""
        if key == NO_SKILL:
            return [reason for edit in self._draft.edits(key) for reason in self.home_file(edit.path)]
        old, new, edits = self._draft.before.get(key), self._draft.after[key], self._draft.edits(key)
        reasons = self._standing(old, new) if old else self._creating(new)
        moved = old is not None and old.place != new.place
        if old and (edits or moved or old.state != new.state):
            reasons += self.editing(old)
            for edit in edits:
                reasons += self._path(os.path.normpath(os.path.join(self._real(old), edit.file)), old)
        if old and moved:
            reasons += self._leaving(old, new)
        appears = moved or key not in self._catalogue.rows
        if appears and new.root == HOME and (edits or moved):
            reasons += self._path(self._real(new), new) + (self._engulfing(new) if old else [])
        if new.root == HOME and self._actor.kind != "person":
            self._refuse_capture(old, new, appears)
            if appears and (namesake := self._catalogue.archived(new.id)) and namesake.key != key:
                reasons += self.bringing_back(namesake)
            elif old is None:
                reasons += self._retyping(new)
        return reasons

    def _retyping(self, new: Skill) -> list[str]:
        """Checks a new skill that is an archived one again: it has that one's steps, and its name or description."""
        put_away = [other for other in self._catalogue.folders[ARCHIVE].values() if other.put_away]
        if not put_away:
            return []
        data = self._draft.read(new, new.main) or b""
        text, description = " ".join(decode(data).text.split()), _as_stated(data, new).description
        namesakes = {other.key for other in self._catalogue.named(new.leaf_name)}
        for other in put_away:
            is_alike = other.key in namesakes or other.description == description
            steps = read_body(other).split() if is_alike and self._share_names(new, other) else None
            if steps and " ".join(steps) in text:
                return self.bringing_back(other)
        return []

    def bringing_back(self, skill: Skill) -> list[str]:
        """Checks a write that would return a skill, or a file of it, to the live library."""
        return [f"a person archived {skill.id}"] if skill.put_away and self._actor.kind != "person" else []

    def _refuse_disabled(self, skill: Skill) -> None:
        """An agent cannot name a disabled skill. This stops the writes that need no name, such as an undo."""
        if self._audience.is_denied(skill):
            raise RefusedError("That would change a skill that the user has disabled, so nothing was changed.")

    def _refuse_read_only(self, skill: Skill, real: str = "") -> None:
        is_person = self._actor.kind == "person"
        if why := why_read_only(self._catalogue, skill, real=real, for_person=is_person):
            if is_person:
                raise RefusedError(
                    f"{skill.id} is read-only: {why}.",
                    "{} makes a copy that you can change, and {} switches it off.",
                    Action("copy", skill.id, "NEW_ID"),
                    Action("disable", skill.id),
                )
            raise RefusedError(f"{skill.id} is read-only: {why}.", _COPY)

    def _skill(self, skill: Skill) -> list[str]:
        self._refuse_read_only(skill)
        return self._ownership(skill)

    def _ownership(self, skill: Skill) -> list[str]:
        if self._actor.kind == "person":
            return []
        self._refuse_disabled(skill)
        if skill.pin == "locked" or (skill.pin and self._actor.kind == "curator"):
            raise RefusedError(
                f"{skill.id} is pinned, so it cannot be changed.",
                "Tell the user what you would change; they can run {}.",
                Action("unpin", skill.id),
            )
        if skill.origin == "user" and self._actor.kind == "curator":
            raise RefusedError(f"{skill.id} is a person's skill, which the curator never touches.")
        return [f"{skill.id} is a person's skill"] if skill.origin == "user" else []

    def _path(self, real: str, own: Skill) -> list[str]:
        """Checks a write to a real path against every skill that holds it, whatever links lead there."""
        self._refuse_read_only(own, real)
        reasons: list[str] = []
        for holder in self._catalogue.holding(real):
            # A read-only root that holds or links to the home's skills takes nothing away from them.
            if holder.key != own.key and holder.in_home:
                reasons += self._ownership(holder)
        if own.key < 0 and self._actor.kind != "person" and self._catalogue.root_of(real) is None:
            reasons.append(f"{own.id} would lie outside the home, through a linked category")
        return reasons

    def home_file(self, path: str) -> list[str]:
        """Checks a write to memory or guidance. Call it before an edit is built too, whose errors quote the file."""
        if self._actor.kind == "curator":
            raise RefusedError("The curator never changes memory or guidance.")
        # Another name in memories/ may be the profile all the same, on a disk that ignores letter case.
        if not may_read(self._actor, path) or (
            is_memory(path) and not memory_target(path) and not self._actor.is_owner
        ):
            raise RefusedError("Only a token with the scope `owner` may change another's profile.")
        if self._actor.kind == "person" or is_memory(path):
            return []
        return [f"only a person changes {'the list of projects' if path == PROJECTS_FILE else 'guidance'}"]

    def _standing(self, old: Skill, new: Skill) -> list[str]:
        if self._actor.kind == "person":
            if old.origin != new.origin and not old.in_home:
                self._refuse_read_only(old)
            return []
        self._refuse_disabled(old)
        if old.disabled != new.disabled:
            raise RefusedError("Only a person disables or enables a skill, so nothing was changed.")
        if PIN_STRENGTH[new.pin] < PIN_STRENGTH[old.pin]:
            raise RefusedError(
                f"{old.id} is pinned, and only a person unpins.", "Ask the user to run {}.", Action("unpin")
            )
        if (old.origin, old.source) != (new.origin, new.source):
            raise RefusedError(
                f"Only a person changes whose skill {old.id} is.", "They can run {}.", Action("adopt", old.id)
            )
        if new.pin != old.pin and self._actor.kind == "curator":
            raise RefusedError("The curator never pins a skill.")
        reasons = [] if new.put_away else self.bringing_back(old)
        return reasons + ([f"only a person pins {old.id}"] if new.pin != old.pin else [])

    def _creating(self, skill: Skill) -> list[str]:
        if self._actor.kind == "person":
            return []
        if skill.origin != "agent" or skill.pin:
            raise RefusedError(f"Only a person can add {skill.id} as pinned, or as anything but an agent's skill.")
        new = [other for other in self._draft.after.values() if other.key < 0 and other.root == HOME]
        outer = [holder for holder in self._catalogue.holding(self._real(skill)) if holder.in_home]
        # A read-only skill has no folder in the home, but its files' addresses would be taken all the same.
        above = (self._catalogue.live(skill.id[:at]) for at, letter in enumerate(skill.id) if letter == "/")
        outer += filter(None, above)
        if outer := outer + [other for other in new if skill.folder.startswith(other.folder + "/")]:
            raise RefusedError(f"{skill.id} would lie inside the skill {outer[0].id}.", "Choose another category.")
        return []

    def _leaving(self, old: Skill, new: Skill) -> list[str]:
        if old.pin and new.pin and new.root == ARCHIVE:
            raise RefusedError(
                f"{old.id} is pinned, so it is kept.", "A person can run {} first.", Action("unpin", old.id)
            )
        if old.pin and old.root == new.root and self._actor.kind != "person":
            # Even a pin that allows edits: a move into another project would take the skill away, as archiving does.
            raise RefusedError(
                f"{old.id} is pinned, so it stays where it is.", "The user can run {}.", Action("move", old.id, new.id)
            )
        real = self._real(old)
        inside = [other for other in self._linked if other.key != old.key and is_within(other.link, real)]
        return [reason for other in inside if not old.link for reason in self._skill(other)]

    def _engulfing(self, skill: Skill) -> list[str]:
        """Checks the skills under a returning skill's support folders, which would become mere files of it."""
        below = tuple(f"{skill.folder}/{name}/" for name in SUPPORT_FOLDERS)
        inside = [other for other in self._catalogue.folders[HOME].values() if f"{other.folder}/".startswith(below)]
        return [reason for other in inside for reason in self._skill(other)]

    def _refuse_capture(self, old: Skill | None, new: Skill, appears: bool) -> None:
        """Refuses a new id or name that belongs to a skill which the actor may not edit."""
        names = {new.id, new.leaf_name, new.name} if appears else set[str]()
        for change in self._draft.changes(new.key):
            if is_main(change.file) and change.new and (name := _as_stated(change.new, new).name) != new.name:
                names.add(name)
        # In a project a name means the project's skill first, so a move into one can take a name.
        enters_project = old is not None and new.id.startswith("@") and old.id.split("/")[0] != new.id.split("/")[0]
        for name in sorted(names):
            redirected = [other for other in self._catalogue.formerly(name) if other.pin == "locked"]
            for other in self._catalogue.named(name) + redirected:
                # A skill that comes back keeps the names that it had, unless its id is now a name of the other.
                returning = old is not None and appears and name in (old.name, old.leaf_name) and not enters_project
                if other.key == new.key or (returning and new.id not in (other.name, other.leaf_name, other.id)):
                    continue
                if not self._share_names(new, other):
                    continue
                if other.origin != "agent" or other.pin == "locked" or not other.in_home:
                    owned = "a person's" if other.in_home and other.origin == "user" else "read-only"
                    kind = "pinned" if other.pin else owned
                    state = " and archived" if other.root == ARCHIVE else ""
                    raise RefusedError(
                        f"The name {name} already belongs to {other.id}, which is {kind}{state}.",
                        "Choose another name.",
                    )

    def _share_names(self, new: Skill, other: Skill) -> bool:
        """Whether one name could mean either skill to some caller. Two projects each have their own names."""
        ours, theirs = project_in(new.id), project_in(other.id)
        if other.in_checkout:
            return ours == theirs
        return ours == theirs or not {ours, theirs} <= self._draft.projects

    def _real(self, skill: Skill) -> str:
        return os.path.realpath(skill.directory)

    @cached_property
    def _linked(self) -> list[Skill]:
        return [skill for skill in self._catalogue.rows.values() if skill.link and skill.in_home]


def _as_stated(data: bytes, skill: Skill) -> Document | Skill:
    """What gives the name and the description that a SKILL.md states. One that cannot be read changes neither."""
    try:
        return read_skill(data, skill.leaf_name)
    except SkillkeepError:
        return skill
