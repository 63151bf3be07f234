"""Prompts are Markdown files in a `prompts` folder beside the code that sends them."""

from pathlib import Path
from string import Template


def load_prompt(module_file: str, name: str, /, **values: object) -> str:
    """Reads `prompts/<name>.md` beside `module_file`, and fills in each `$key`. `$$` is a dollar sign."""
    text = (Path(module_file).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8")
    return Template(text.strip()).substitute(values)
