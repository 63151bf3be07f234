import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

expect.set_options(timeout=20_000)


@asynccontextmanager
async def chromium():
    """The system's own Chromium, headless. Playwright downloads none."""
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert found, "No chromium is on the PATH. On Debian: apt-get install chromium"
    async with async_playwright() as playwright, await playwright.chromium.launch(executable_path=found) as browser:
        yield browser
