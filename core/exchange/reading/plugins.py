"""What a source says of itself: its plugins, the plugins that a client has installed, and its submodules."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

from ...errors import Action, InvalidError
from ...skills.names import leaf_of
from ...store.files import PLUGIN_MARKS, entries
from ..git.runner import without_login
from ..packages import PassedOver, read_text
from .tree import Tree, is_under, joined

_INSTALLED = "installed_plugins.json"
_MARKETPLACES = (
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
    ".github/plugin/marketplace.json",
)

Json = dict[str, object]


class InstalledPlugin(NamedTuple):
    name: str
    folder: Path
    why_not: str = ""
    """Why it is passed over."""


def plugin_root(tree: Tree, skill: str) -> str:
    """The top of the plugin that a skill belongs to, or else of the source."""
    folders = [skill, *tree.above(skill)]
    marked = [folder for folder in folders if any(mark in tree.listing(folder) for mark in PLUGIN_MARKS)]
    holding = [joined(folder, "..") for folder in folders[1:-1] if leaf_of(folder) == "skills"]
    # A marketplace's plugins need no manifest of their own. A client's dot-folder is no plugin.
    plugins = marked + [folder for folder in holding if not leaf_of(folder).startswith(".")]
    return min(plugins, key=folders.index, default=folders[-1])


def plugin_folders(tree: Tree, name: str) -> list[str]:
    """Where the skills of one plugin of the source's marketplace lie."""
    for plugin in _marketplace(tree):
        source = plugin.get("source")
        local = _table(source).get("path") if _table(source).get("source") == "local" else source
        if plugin.get("name") == name and isinstance(local, str):
            listed = [joined(local, each) for each in _listed(plugin.get("skills")) if isinstance(each, str)]
            return listed or [joined(local)]
    return []


def kept_elsewhere(tree: Tree, url: str) -> Iterator[PassedOver]:
    """The submodules and plugins that lie in other repositories. None is fetched unless a person names it."""
    for path, address in _submodules(tree):
        if is_under(path, "") and not tree.listing(path):
            how, shown = Action("install", without_login(_beside(url, address))), path or tree.name
            yield PassedOver([shown], f"{shown} is a submodule, which is not fetched. If it holds skills: {how}")
    for file in (file for file in _MARKETPLACES if tree.text(file).strip() and not _json(tree.text(file))):
        yield PassedOver([file], f"{file} is not valid JSON. Look in it for plugins that lie in other repositories.")
    for plugin in _marketplace(tree):
        source = _table(plugin.get("source"))
        if isinstance(address := source.get("url") or source.get("repo"), str):
            options = [(flag, source.get(key)) for flag, key in (("--skill", "path"), ("--ref", "ref"))]
            how = Action("install", without_login(address), *(word for pair in options if pair[1] for word in pair))
            name = str(plugin.get("name") or without_login(address))
            yield PassedOver([name], f"the plugin {name}, which lies in another repository: {how}", is_plugin=True)


def _submodules(tree: Tree) -> Iterator[tuple[str, str]]:
    """The path and URL of each. A folder on the disk may lie below the top of its repository."""
    for top in ("", *tree.above("")):
        for section in re.split(r"^\s*\[submodule", tree.text(joined(top, ".gitmodules")), flags=re.MULTILINE):
            settings = dict(re.findall(r"^\s*(path|url)\s*=\s*\"?(.*?)\"?\s*$", section, re.MULTILINE))
            if path := settings.get("path"):
                yield tree.real_path(joined(top, path)), settings.get("url", "URL")


def is_plugin_store(folder: Path) -> bool:
    """Whether a client keeps its installed plugins here, beside old versions and whole marketplaces."""
    if folder.name == "cache":
        return folder.parent.name == "plugins" and is_plugin_store(folder.parent)
    is_clients = folder.name == "plugins" and folder.parent.name.startswith(".") and os.path.isdir(folder / "cache")
    return is_clients or os.path.isfile(folder / _INSTALLED)


def installed_plugins(store: Path) -> list[InstalledPlugin]:
    """The version of each plugin that Claude Code has installed. Other clients list none, and use the newest."""
    store = store.parent if store.name == "cache" else store
    if not os.path.isfile(store / _INSTALLED):
        plugins = [plugin for market in _folders(store / "cache") for plugin in _folders(market)]
        return [InstalledPlugin(each.name, max(_folders(each), key=_version)) for each in plugins if _folders(each)]
    if not (listed := _json(read_text(store / _INSTALLED))):
        raise InvalidError(f"{store / _INSTALLED} is not a list of plugins.", "Import a plugin's own folder instead.")
    enabled = _table(_json(read_text(store.parent / "settings.json")).get("enabledPlugins"))
    found: list[InstalledPlugin] = []
    for key, given in _table(listed.get("plugins")).items():
        installs = sorted(map(_table, _listed(given)), key=_is_for_a_project)
        if installs and isinstance(path := installs[0].get("installPath"), str):
            # The paths are absolute, and the client's folder may have been copied from another machine.
            here = store / re.split(r"/plugins/(?=cache/|marketplaces/)", path.replace("\\", "/"))[-1]
            if not os.path.isdir(here):
                why_not = "whose folder is gone"
            elif enabled.get(key) is False:
                why_not = "which is switched off"
            else:
                why_not = "which is installed for one project" if _is_for_a_project(installs[0]) else ""
            found.append(InstalledPlugin(leaf_of(key.rpartition("@")[0] or key), here, why_not))
    return found


def _is_for_a_project(install: Json) -> bool:
    return install.get("scope") in ("project", "local")


def _version(folder: Path) -> tuple[list[int], float]:
    """A folder may be named by a commit, and then only its time tells the newest."""
    numbers = re.match(r"v?(\d+(?:\.\d+)+)", folder.name)
    return [int(number) for number in numbers[1].split(".")] if numbers else [], folder.stat().st_mtime


def _folders(folder: Path) -> list[Path]:
    return [Path(entry) for entry in entries(str(folder)) if entry.is_dir() and not entry.name.startswith(".")]


def _beside(url: str, other: str) -> str:
    """A submodule's URL, which may be relative to its repository's."""
    if not other.startswith(("./", "../")):
        return other
    while other.startswith("../"):
        url, other = url.rstrip("/").rpartition("/")[0], other[3:]
    return f"{url}/{other.removeprefix('./')}"


def _marketplace(tree: Tree) -> list[Json]:
    text = next((text for file in _MARKETPLACES if (text := tree.text(file))), "")
    return [_table(plugin) for plugin in _listed(_json(text).get("plugins"))]


def _json(text: str) -> Json:
    with suppress(ValueError, RecursionError):
        return _table(json.loads(text))
    return {}


def _table(value: object) -> Json:
    return cast(Json, value) if isinstance(value, dict) else {}


def _listed(value: object) -> list[object]:
    return cast(list[object], value) if isinstance(value, list) else [value] if value else []
