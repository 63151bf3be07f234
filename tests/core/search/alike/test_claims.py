import pytest

from skillkeep.core.search.alike.claims import entry_that_says, related_entries


@pytest.mark.parametrize(
    ("a", "b", "relation"),
    [
        ("Prefers British spelling.", "The user writes in American spelling", "opposite"),
        ("Use npm.", "Never use npm in this repo.", "opposite"),
        ("Use pnpm, not npm.", "Install packages with npm.", "opposite"),
        ("npm is not allowed.", "Use npm.", "opposite"),
        ("We prefer httpx over requests.", "Use requests.", "opposite"),
        ("The tests need Docker.", "The tests don’t need Docker.", "opposite"),
        ("Indent with tabs.", "Indents with 4 spaces.", "opposite"),
        ("Lives in Oslo. Likes emojis in commit messages.", "No emojis in commit messages.", "opposite"),
        ("用户喜欢英式拼写", "请使用美式拼写。", "opposite"),
        ("这个项目用npm", "不要使用 npm", "opposite"),
        ("可以直接推送到主分支", "禁止直接推送到主分支", "opposite"),
        ("Prefers British spelling.", "The user likes UK spellings in all documents.", "same"),
        ("Prefers short answers.", "Keep replies concise.", "same"),
        ("Run the tests before committing.", "Don't forget to run tests prior to a commit.", "same"),
        ("Never push to main.", "Do not push directly to main.", "same"),
        ("提交之前先运行测试", "每次提交前都要运行测试。", "same"),
        ("The service runs on Python 3.11.", "The service runs on Python 3.12.", "alike"),
        ("Lives in Oslo.", "Lives in Bergen.", "alike"),
        ("Use tabs in Makefiles.", "Use spaces in Python files.", None),
        ("Uses Python.", "Uses Docker.", None),
        ("Never use npm.", "Never use sudo.", None),
        ("Use npm.", "Never run npm publish from a laptop.", None),
        ("The staging host is kestrel.", "The production database is Postgres 16.", None),
        ("回答要简洁", "数据库是 Postgres", None),
        ("", "...", None),
    ],
)
def test_how_two_entries_relate(a, b, relation):
    for new, old in ((a, b), (b, a)):
        assert [found.relation for found in related_entries(new, [old])] == ([relation] if relation else [])


@pytest.mark.parametrize(
    ("prompt", "number"),
    [
        ("No! Never use npm in this repo, remember that", 0),
        ("I told you: always use pnpm.", 0),
        ("I've told you before: no npm. Keep that in mind.", 0),
        ("For the last time, use pnpm instead of npm!", 0),
        ("From now on keep your replies brief", 1),
        ("记住，提交前一定要运行测试", 2),
        ("Always use npm.", None),
        ("Never use yarn.", None),
        ("From now on give detailed answers.", None),
        ("Remember that.", None),
        ("Always run the type checker before committing.", None),
        ("Always run the formatter before committing.", None),
        ("Never push to main.", None),
    ],
)
def test_whether_memory_already_says_it(prompt, number):
    entries = ["Use pnpm, never npm.", "Is a nurse. Prefers short answers.", "提交之前先运行测试"]
    entries += ["Run the linter before committing.", "Never force-push to main."]
    assert entry_that_says(prompt, entries) == (None if number is None else entries[number])
