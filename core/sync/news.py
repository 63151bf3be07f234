"""What a sync takes in or publishes, as a person is told of it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ..store.journal.draft import Draft
from ..store.layout import ARCHIVE
from ..store.records import NO_SKILL
from ..text.phrases import some


class News(NamedTuple):
    name: str
    """A skill's id, or a file's path."""
    fate: Literal["", "archived", "restored", "removed", "emptied"] = ""
    """Empty for what is new or edited."""

    def __str__(self) -> str:
        return f"{self.name} ({self.fate})" if self.fate else self.name


def skill_news(id: str, was_archived: bool, is_archived: bool) -> News:
    if was_archived == is_archived:
        return News(id)
    return News(id, "archived" if is_archived else "restored")


def file_news(path: str, existed: bool, data: bytes | None) -> News:
    if data is None:
        return News(path, "removed")
    return News(path, "emptied" if existed and not data.strip() else "")


def news_in(draft: Draft) -> list[News]:
    archived = {key for key, skill in draft.before.items() if skill.root == ARCHIVE}
    skills = [
        skill_news(each.id, each.skill in archived, draft.after[each.skill].root == ARCHIVE)
        for each in draft.transitions()
    ]
    return skills + [file_news(change.path, change.old is not None, change.new) for change in draft.changes(NO_SKILL)]


def some_news(news: Iterable[News], most: int) -> str:
    """The first few. Those with a fate lead, so that no removal hides in "and 12 more"."""
    return some([str(one) for one in sorted(news, key=lambda one: not one.fate)], most)
