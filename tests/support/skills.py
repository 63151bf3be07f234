import hashlib
import json
import os
from pathlib import Path


def skill_text(name, description=None, body=None, **fields):
    """A valid SKILL.md. `fields` are more frontmatter keys, with `_` for `-`."""
    description = description or f"Use when working on {name.replace('-', ' ')}."
    more = "".join(f"{key.replace('_', '-')}: {json.dumps(value)}\n" for key, value in fields.items())
    body = f"# {name}\n\nSteps for {name}.\n" if body is None else body
    return f"---\nname: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n{more}---\n\n{body}"


def make_skill(root, id, description=None, body=None, files=None, text=None, **fields):
    """Writes a skill's folder under `root` and gives its path. `text` is the whole SKILL.md, as text or bytes."""
    folder = Path(root, id)
    main = skill_text(folder.name, description, body, **fields) if text is None else text
    return put_files(folder, {"SKILL.md": main, **(files or {})})


def put_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def tree(*folders):
    """Each file's hash, or its target if it is a link, to show that nothing changed."""
    return {
        str(path): os.readlink(path) if path.is_symlink() else hashlib.sha256(path.read_bytes()).hexdigest()
        for folder in folders
        for path in sorted(Path(folder).rglob("*"))
        if path.is_symlink() or path.is_file()
    }


def live_files(home):
    return tree(*(home / name for name in ("skills", "memories", "guidance", "archive")))
