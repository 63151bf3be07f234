"""Makes the README's picture of the page, from the demo library: `make screenshot`. Install the font Inter first."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import demo
from support.chromium import chromium
from support.page import page_server


async def main(picture):
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        home.mkdir()
        async with chromium() as browser:
            os.environ.update(HOME=scratch, USERPROFILE=scratch)
            await demo.build(home)
            with page_server(home, cwd=scratch) as server:
                page = await browser.new_page(viewport={"width": 1320, "height": 812}, device_scale_factor=1.5)
                await page.goto(server.address)
                await page.screenshot(path=picture)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
