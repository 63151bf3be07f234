"""The writes that an agent can ask for, as values. Tools parse into them, and dreams store them."""

import base64
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from ..errors import InvalidError
from ..store.layout import MemoryTarget, WriteScope, memory_path


class _Operation(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class _InProject(_Operation):
    project: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """The `key` of the project that the operation concerns. None stands for the writer's own."""


class _Scoped(_InProject):
    scope: WriteScope | None = Field(default=None, exclude_if=lambda value: value is None)
    """None when the writer left it out, which means `global`."""


class SkillOperation(_Scoped):
    """One `skill_manage` write. `append` adds `content` to a skill's text, or creates the skill; dreams use it."""

    kind: Literal["skill"] = "skill"
    action: Literal["create", "edit", "patch", "write_file", "remove_file", "delete", "append"]
    name: str
    content: str | None = None
    category: str | None = None
    old_string: str | None = None
    new_string: str | None = None
    replace_all: bool = False
    file_path: str | None = None
    file_content: str | None = None
    absorbed_into: str | None = None
    revision: str | None = None


class LifecycleOperation(_Operation):
    """A change of a skill's standing. A pin with `editable` still lets agents edit."""

    kind: Literal["lifecycle"] = "lifecycle"
    action: Literal["pin", "unpin", "adopt", "archive", "restore", "stale"]
    name: str
    editable: bool = False


class MemoryOperation(_Scoped):
    """One `memory` write. `old_text` picks an entry, and `content` is the whole new entry. A move goes to `scope`."""

    kind: Literal["memory"] = "memory"
    action: Literal["add", "replace", "remove", "move"]
    target: MemoryTarget = "memory"
    content: str | None = None
    old_text: str | None = None
    profile: str | None = Field(default=None, pattern=r"^[a-z0-9-]{1,200}$", exclude_if=lambda value: value is None)
    """The token whose profile the target `user` means. None stands for the owner's."""

    @property
    def global_path(self) -> str:
        """The file that it writes to, unless it writes to a project's."""
        return memory_path(self.target, self.profile if self.target == "user" else None)


class GuidanceOperation(_Operation):
    """Sets the guidance for a model, or for a family when `model` ends in `*`. No content removes it."""

    kind: Literal["guidance"] = "guidance"
    model: str
    content: str | None = None


class UndoOperation(_Operation):
    """Takes back one change."""

    kind: Literal["undo"] = "undo"
    change: int


class CopyOperation(_Operation):
    """Copies one file between skills byte for byte, with its mode. Merges use it."""

    kind: Literal["copy"] = "copy"
    source: str
    source_path: str
    name: str
    file_path: str
    revision: str | None = Field(default=None, exclude=True)
    """The revision of the skill that gets the file. A dream goes by its own hashes, and does not store it."""


class MoveOperation(_InProject):
    """Renames or re-files a skill or a category. A `to` that ends in a slash is the category to move it into."""

    kind: Literal["move"] = "move"
    name: str
    to: str
    revision: str | None = Field(default=None, exclude=True)


class FileOperation(_Operation):
    """Gives one file of a skill exactly these bytes, as `update` and `sync` bring them. No content removes it."""

    kind: Literal["file"] = "file"
    name: str
    file_path: str
    content: str | None = None
    in_base64: bool = False
    executable: bool | None = None
    """None keeps the mode that the file has."""

    @classmethod
    def of(cls, name: str, file: str, data: bytes | None, executable: bool | None = None) -> Self:
        try:
            content, in_base64 = None if data is None else data.decode(), False
        except UnicodeDecodeError as error:
            content, in_base64 = base64.b64encode(error.object).decode(), True
        return cls(name=name, file_path=file, content=content, in_base64=in_base64, executable=executable)

    @property
    def data(self) -> bytes | None:
        if self.content is None:
            return None
        try:
            return base64.b64decode(self.content) if self.in_base64 else self.content.encode()
        except ValueError as error:
            raise InvalidError(f"The content of {self.file_path} is damaged.", "Stage it again.") from error


class SourceOperation(_Operation):
    """Records which version of its repository an installed skill now has."""

    kind: Literal["source"] = "source"
    name: str
    install_source: str


Operation = Annotated[
    SkillOperation
    | LifecycleOperation
    | MemoryOperation
    | GuidanceOperation
    | UndoOperation
    | CopyOperation
    | MoveOperation
    | FileOperation
    | SourceOperation,
    Field(discriminator="kind"),
]
