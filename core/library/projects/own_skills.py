"""The folders in which a repository keeps skills of its own. They are served in place, and never written to."""

import os
from collections.abc import Container, Iterator

from ...store.files import is_unicode, is_within
from ...store.layout import checkout_roots
from ...store.records import Root
from .registry import Project

# Of two skills with one id, the one in the earlier folder is served.
_CLIENT_FOLDERS = (".agents", ".claude", ".codex", ".cursor", ".gemini", ".github", ".goose", ".opencode")


def own_roots(project: Project, known: Container[str]) -> Iterator[Root]:
    """A root for each of those folders that the caller's checkout has, except the roots whose names are `known`."""
    if not (project.checkout and is_unicode(project.checkout)):
        return
    start = checkout_roots(project.name, project.checkout)
    for folder in _CLIENT_FOLDERS:
        name, path = start + folder, os.path.join(project.checkout, folder, "skills")
        if name not in known and os.path.isdir(path) and is_within(real := os.path.realpath(path), project.checkout):
            yield Root(name, path, real)
