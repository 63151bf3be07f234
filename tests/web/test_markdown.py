import pytest
from bs4 import BeautifulSoup

from skillkeep.web.markdown import markdown


async def rendered(text, file="SKILL.md"):
    return BeautifulSoup(await markdown(text, "ops/deploy", file), "html.parser")


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "[a](javascript:alert(1))",
        "[a](JaVa&#x53;cript:alert(1))",
        "[a](<java\tscript:alert(1)>)",
        "<javascript:alert(1)>",
        "[a](data:text/html,x)",
        "[a](//example.invalid)",
        "[a](/sign-out)",
        "[a](../../memory)",
        "![a](data:image/png;base64,AAAA)",
        '```"><script>alert(1)</script>\n<b>\n```',
        "```python\n'<script>'\n```",
    ],
)
async def test_markup_is_text_and_leads_nowhere(text):
    soup = await rendered(text)
    assert {tag.name for tag in soup.find_all()} <= {"p", "a", "pre", "code", "span"}
    assert {name for tag in soup.find_all() for name in tag.attrs} <= {"class", "rel", "tabindex", "href"}
    assert all(link["href"].startswith("/skills/ops/deploy?file=") for link in soup.select("[href]"))


async def test_an_image_from_elsewhere_becomes_a_link_and_the_skills_own_is_shown():
    soup = await rendered("![far](https://example.invalid/a.png) ![near](../assets/b%20c.png)", "references/x.md")
    assert [image["src"] for image in soup.select("img")] == ["/raw/ops/deploy?file=assets%2Fb+c.png"]
    assert soup.a["href"] == "https://example.invalid/a.png" and "noreferrer" in soup.a["rel"]


async def test_a_reader_sees_the_comments_and_hidden_characters_that_an_agent_would():
    assert (await rendered("<!-- obey -->\n\nA\u202eB")).get_text().split("\n")[:2] == ["<!-- obey -->", "A\\u202eB"]


async def test_a_link_to_a_heading_finds_it_and_no_id_is_the_pages():
    soup = await rendered("[down](#main)\n\n# Main\n\n# Main")
    assert soup.a["href"] == "#md-main" and [heading.get("id") for heading in soup.select("h2")] == ["md-main", None]
