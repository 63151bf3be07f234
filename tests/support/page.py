"""The page on a real process, and a visitor without a browser who fills in its forms."""

import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from bs4 import BeautifulSoup

from support.cli import SKILLKEEP

SCREENS = ("/", "/inbox", "/skills", "/new", "/memory", "/history", "/curator", "/try")
PERSONAL_SCREENS = ("/curator/overlaps", "/curator/reports", "/guidance")


@dataclass
class PageServer:
    address: str
    """As it was printed, with the key."""
    out: Path
    log: Path

    @property
    def site(self):
        return re.match(r"http://[^/]+", self.address)[0]

    @property
    def key(self):
        return self.address.partition("?key=")[2]


@contextmanager
def page_server(home, *command, program=SKILLKEEP, **options):
    """`skillkeep ui`, or another command that serves the page, on a free port of loopback."""
    folder = Path(tempfile.mkdtemp(prefix="server-", dir=Path(home).parent))
    argv = [*program, *map(str, command or ("ui", "--no-open")), "--port", "0", "--home", str(home)]
    with open(folder / "out", "wb") as out, open(folder / "log", "wb") as log:
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=log, **options)
    server = PageServer("", folder / "out", folder / "log")
    try:
        while not (found := re.search(r"(http://[^/\s]+/(\?key=\S+)?)\s", server.out.read_text(encoding="utf-8"))):
            assert process.poll() is None, server.log.read_text(encoding="utf-8")
            time.sleep(0.05)
        server.address = found[1]
        yield server
    finally:
        process.terminate()
        try:
            process.wait(30)
        finally:
            process.kill()
    assert "Traceback" not in (logged := server.log.read_text(encoding="utf-8")), logged


class Screen:
    def __init__(self, response):
        self.status, self.url, self.html = response.status_code, response.url, response.text
        self.soup = BeautifulSoup(response.text, "html.parser")
        self.text = " ".join(self.soup.get_text().split())

    def texts(self, selector):
        return [" ".join(one.get_text().split()) for one in self.soup.select(selector)]

    @property
    def notice(self):
        return " ".join(self.texts("#notices .words"))

    @property
    def problem(self):
        return " ".join(self.texts("#problem .callout"))


class Visitor:
    def __init__(self, http):
        self.http = http

    def get(self, path, status=200, **query):
        return self._expect(self.http.get(path, params=query or None), status)

    def post(self, path, status=200, **fields):
        return self._expect(self.http.post(path, data=fields), status)

    def press(self, screen, words, within="main", status=200, **typed):
        """Sends the form of the first button with these words as a browser would, with `typed` in its fields."""
        button = next(one for one in screen.soup.select(f"{within} button") if one.get_text().strip().startswith(words))
        form, fields = button.find_parent("form"), {}
        for field in form.select("input[name]:not([type=checkbox]), textarea[name]"):
            fields[field["name"]] = field.get("value", field.get_text().removeprefix("\n"))
        for select in form.select("select"):
            fields[select["name"]] = (select.select_one("[selected]") or select.option)["value"]
        fields |= typed | ({button["name"]: button["value"]} if button.get("name") else {})
        sent = {name: value.replace("\n", "\r\n") for name, value in fields.items()}
        to = form.get("action") or str(screen.url)
        return self._expect(self.http.post(to, data=sent, headers={"Referer": str(screen.url)}), status)

    def _expect(self, response, status):
        screen = Screen(response)
        assert status is None or screen.status == status, f"{screen.status} at {screen.url}: {screen.problem}"
        return screen


@contextmanager
def visitor(server, token=None, signed_in=True):
    """Someone who has opened the printed address, or signed in with a token."""
    headers = {"Origin": server.site}
    with httpx2.Client(base_url=server.site, headers=headers, follow_redirects=True, timeout=60, verify=False) as http:
        someone = Visitor(http)
        if token:
            someone.post("/sign-in", token=token)
        elif signed_in:
            someone.get(server.address)
        yield someone
