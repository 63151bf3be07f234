"""Working out what to publish: where this machine differs from a remote that it has just taken in."""

import base64
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from .. import limits
from ..changes.validation import secrets_in_entry
from ..errors import Action, InvalidError, SkillkeepError
from ..exchange.reading.members import is_safe
from ..library.memory import form_of
from ..library.projects.registry import parse_projects
from ..store.layout import PROJECTS_FILE, memory_target
from ..store.records import Skill
from ..store.tables.sync import SyncLedger
from ..text.credentials import added_secrets
from ..text.encoding import decode, is_binary
from .conflicts import Conflict
from .local import Local
from .merging.markers import refuse_markers
from .news import News, file_news, skill_news, some_news
from .repository import Blob
from .tree import CONFLICTS, PURGED, CommitTree, Tombstone, Version, is_storable, record_path


class Outgoing:
    """Only what is known to be removed is published so. All else that is absent here stays as the remote has it."""

    def __init__(self, local: Local, remote: CommitTree, ledger: SyncLedger, removed: Collection[str]) -> None:
        self.held_back: list[str] = []
        self.withheld: set[str] = set()
        """The skills that have something left to publish."""
        self.woken: set[str] = set()
        """The skills that differ only because a use has ended their staleness. They are no reason for a commit."""
        self.decided = 0
        """How many conflicts leave the remote."""
        self._local, self._remote, self._ledger, self._repository = local, remote, ledger, local.repository
        self._skills: dict[str, Version | None] = {}
        """By identity, the version to publish. None is for a purged skill."""
        self._files: dict[str, Blob | None] = {}
        self._held_files: set[tuple[str, str]] = set()
        """Each is a `skill` and a `path`, as a conflict has them."""
        concerned = local.changed | {*ledger.withheld} | (local.skills.keys() - remote.skills)
        for identity in concerned.intersection(local.skills).difference(ledger.behind):
            if local.travels(skill := local.skills[identity]):
                try:
                    self._compare_skill(skill)
                except SkillkeepError as error:
                    self._hold(identity, f"{skill.id} is not published. {error}")
        for identity in {*removed} - local.skills.keys() - ledger.behind.keys():
            with suppress(SkillkeepError):
                if (theirs := remote.version(identity)) and not theirs.is_archived:
                    self._skills[identity] = theirs.removed()
        for identity in local.purged.keys() & remote.places.keys():
            self._skills[identity] = None
            self._files[f"{PURGED}{identity}.json"] = self._repository.add(
                Tombstone(digests=(*local.purged[identity],)).dumped()
            )
        self._hold_those_in_taken_places()
        for path in sorted({*local.home_files(), *remote.home_files()} - ledger.behind.keys()):
            try:
                self._compare_home_file(path)
            except SkillkeepError as error:
                self._held_files.add(("", path))
                self.held_back.append(f"{path} is held back. {error}")

    @property
    def news(self) -> list[News]:
        """The skills and files that would be published."""
        skills = [self._skill_news(identity) for identity in self._skills.keys() - self.woken]
        return sorted(skills) + [
            file_news(path, path in self._remote.paths, blob and self._repository.read(blob))
            for path, blob in self._files.items()
            if not path.startswith(".")
        ]

    @property
    def is_needed(self) -> bool:
        return bool(self._files or self._skills.keys() - self.woken)

    def add_conflicts(self, conflicts: Mapping[str, Conflict]) -> list[str]:
        """Makes these the remote's conflicts, but for any of a file that is held back. Gives the ids of those added."""
        published, added = self._remote.named_in(CONFLICTS), list[str]()
        decided = [path for id in published - conflicts.keys() if is_safe(path := f"{CONFLICTS}{id}.json")]
        self._files |= dict.fromkeys(decided)
        self.decided = len(decided)
        for id, conflict in conflicts.items():
            if id in published or (conflict.skill, conflict.path) in self._held_files or _holds_credential(conflict):
                continue
            self._files[f"{CONFLICTS}{id}.json"] = self._repository.add(conflict.dumped())
            added.append(id)
        return added

    def paths(self) -> dict[str, Blob | None]:
        """What to write in the remote's tree, or for None to remove from it."""
        remote = self._remote
        old: list[str] = []
        new: dict[str, Blob | None] = {}
        for identity, version in self._skills.items():
            place = version.place(identity) if version else ""
            if version:
                new |= {f"{place}/{file}": blob for file, blob in version.files.items()}
                new[record_path(place, identity)] = self._repository.add(version.standing.dumped())
                old += [record_path(place, other)] if (other := remote.owners.get(place)) else []
            if before := remote.places.get(identity):
                kept = remote.unfit_files(identity) if before == place else []
                old += [f"{before}/{file}" for file, _ in remote.owned(identity) if file not in kept]
                old.append(record_path(before, identity))
        return dict.fromkeys(path for path in old if path in remote.paths and is_safe(path)) | new | self._files

    def _skill_news(self, identity: str) -> News:
        if (version := self._skills[identity]) is None:
            return News("(a purged skill)")
        was_archived = identity in self._remote.places and not self._remote.is_live(identity)
        return skill_news(version.id, was_archived, version.is_archived)

    def _hold(self, identity: str, why: str) -> None:
        self.withheld.add(identity)
        self.held_back.append(why)

    def _compare_skill(self, skill: Skill) -> None:
        identity, remote = skill.identity, self._remote
        if identity in remote.purged:
            raise InvalidError(
                "It was purged on another machine.", "{} erases it here too.", Action("purge", skill.place)
            )
        if not is_storable(skill.id):
            raise InvalidError("Not every system could hold its folder's name.", "Rename it.")
        theirs = remote.version(identity)
        ours, published = self._local.version(skill, theirs), theirs.files if theirs else {}
        files = dict(ours.files)
        for file, blob in ours.files.items():
            try:
                self._check_file(file, blob, published.get(file))
                refuse_markers(self._repository, file, blob, published.get(file), "here")
            except InvalidError as error:
                if file == ours.main and file not in published:
                    raise
                self._held_files.add((identity, file))
                self._hold(identity, f"{skill.id}/{file} is held back. {error}")
                if file in published:
                    files[file] = published[file]
                else:
                    del files[file]
        ours = replace(ours, files=files)
        if ours != theirs or record_path(remote.places[identity], identity) not in remote.paths:
            self._skills[identity] = ours
        if theirs and theirs.standing.state == "stale" and ours == theirs.having(state="active", unused_since=None):
            self.woken.add(identity)

    def _compare_home_file(self, path: str) -> None:
        data, entry = self._local.home_file(path), self._remote.paths.get(path)
        if data is None:
            if entry and not self._local.has_lost(path, None):
                self._files[path] = None
        elif (blob := self._repository.add(data)).hash != (entry and entry.hash):
            if len(data) > limits.SYNCED_TEXT_BYTES:
                raise InvalidError(f"It is past the limit of {limits.SYNCED_TEXT_BYTES // limits.MIB} MiB.", "Trim it.")
            if path == PROJECTS_FILE:
                parse_projects(data)
            self._check_file(path, blob, entry and Blob.of(entry))
            self._files[path] = blob

    def _check_file(self, path: str, ours: Blob, theirs: Blob | None) -> None:
        if ours == theirs:
            return
        if not is_storable(path):
            raise InvalidError("Not every system could hold its name.", "Rename it.")
        new, old = (_text(self._repository.read(blob)) if blob else "" for blob in (ours, theirs))
        if found := added_secrets(new, old):
            where = f"Line {found[0].line} of {path}"
        elif memory_target(path) == "fact":
            known = set(form_of("fact", old).texts())
            facts = (fact for fact in form_of("fact", new).texts() if fact not in known)
            found, where = [secret for fact in facts for secret in secrets_in_entry(fact)], "A fact"
        else:
            return
        if found:
            raise InvalidError(f"{where} holds what looks like a credential ({found[0].kind}).", "Take it out.")

    def _hold_those_in_taken_places(self) -> None:
        """Keeps a skill from being written over one of the remote's that could not be taken in."""
        remote = self._remote
        while blocked := {
            identity: version
            for identity, version in self._skills.items()
            if version and (owner := remote.owners.get(version.place(identity))) in remote.skills
            if owner not in self._skills
        }:
            for identity, version in blocked.items():
                del self._skills[identity]
                self._hold(
                    identity, f"{version.id} is not published. The remote has another skill there, which is not here."
                )


def _text(data: bytes) -> str:
    return data.decode(errors="replace") if is_binary(data) else decode(data).text


def _holds_credential(conflict: Conflict) -> bool:
    """A conflict quotes this machine's file as it was then, so it may keep a credential that has been taken out."""
    content = _text(base64.b64decode(conflict.content)) if conflict.in_base64 else conflict.content
    return bool(secrets_in_entry(content) or secrets_in_entry(conflict.replaces))


def commit_message(news: list[News], is_only_use: bool) -> str:
    if news:
        return f"Update {some_news(news, 3)}\n"
    return "Count uses\n" if is_only_use else "Update the records\n"
