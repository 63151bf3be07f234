"""The writes that an agent can ask for, as values. Tools parse into them, and dreams store them."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..store.layout import MemoryTarget, WriteScope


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


Operation = Annotated[
    SkillOperation
    | LifecycleOperation
    | MemoryOperation
    | GuidanceOperation
    | UndoOperation
    | CopyOperation
    | MoveOperation,
    Field(discriminator="kind"),
]
