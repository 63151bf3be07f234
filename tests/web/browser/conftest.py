"""A real headless Chromium on the page of an installed wheel. `make browser` runs these files; `make test` does not."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support import demo

CHECKOUT = Path(__file__).parents[3]


def run(*argv):
    done = subprocess.run(argv, capture_output=True, text=True, cwd=Path(argv[0]).parent)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """The command of a wheel in an environment of its own, which borrows only our dependencies."""
    folder = tmp_path_factory.mktemp("wheel")
    source, environment = folder / "source", folder / "environment"
    shutil.copytree(
        CHECKOUT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "build", "*.egg-info")
    )
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, source)
    venv.create(environment, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", {"base": environment, "platbase": environment})
    python = shutil.which("python", path=paths["scripts"])
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", *folder.glob("*.whl"))
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    assert run(python, "-c", "import skillkeep; print(skillkeep.__file__)").startswith(paths["purelib"])
    return [shutil.which("skillkeep", path=paths["scripts"])]


@pytest.fixture(scope="session")
async def browser():
    # Playwright is installed for these files alone, and `make test` reads this one too.
    from support.chromium import chromium

    async with chromium() as started:
        yield started


@pytest.fixture(scope="module")
async def server(shared, program):
    await demo.build(shared.home)
    with shared.start(program=program) as started:
        yield started


@pytest.fixture
async def page(browser, server):
    """A tab that has opened the printed address. No script may fail, open a dialog, or ask another site."""
    context = await browser.new_context(base_url=server.site, viewport={"width": 1280, "height": 800})
    tab, faults = await context.new_page(), []

    async def on_dialog(dialog):
        faults.append(f"{dialog.type}: {dialog.message}")
        await dialog.accept()

    tab.on("dialog", on_dialog)
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    tab.on("request", lambda request: request.url.startswith(server.site) or faults.append(request.url))
    await tab.goto(server.address)
    yield tab
    await context.close()
    assert faults == []
