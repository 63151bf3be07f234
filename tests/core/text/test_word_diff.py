from hypothesis import given, settings
from hypothesis import strategies as st

from skillkeep.core.store.journal.diffs import text_diff
from skillkeep.core.text.word_diff import word_diff

AWKWARD = ["-- a/other", "++ b/other", "-- /dev/null", "@@ -1 +1 @@", "=== x: y", "", "one two", "one three", "\\ No"]
TEXTS = st.lists(st.sampled_from(AWKWARD), max_size=6)


def marks(old, new):
    (file,) = word_diff(text_diff("f", old, new))
    return [text for line in file.lines for text, changed in line.words if changed]


def test_a_changed_phrase_is_one_mark():
    assert marks("Run the quick unit tests first.\n", "Run the slow browser tests first.\n") == [
        "quick unit",
        "slow browser",
    ]


def test_lines_that_share_nothing_are_not_marked():
    assert marks("Alpha beta gamma.\n", "Something else entirely!\n") == []


def test_a_line_is_paired_with_its_like_past_an_inserted_one():
    assert marks("Deploy on Monday.\n", "First, this.\nDeploy on Friday.\n") == ["Monday", "Friday"]


def test_standing_new_files_and_binary_files_are_told():
    diff = "=== a: pin none -> locked\n--- /dev/null\n+++ b/x.png\nBinary file: 0 -> 9 bytes\n"
    assert [(file.path, file.fate, [line.text for line in file.lines]) for file in word_diff(diff)] == [
        ("", "", ["a: pin none -> locked"]),
        ("x.png", "new", ["Binary file: 0 -> 9 bytes"]),
    ]


@settings(derandomize=True, deadline=None, database=None)
@given(TEXTS, TEXTS)
def test_no_text_can_hide_a_line_or_pose_as_another_file(old, new):
    diff = text_diff("f", *("".join(f"{line}\n" for line in lines) for lines in (old, new)))
    files = word_diff(diff + diff)
    assert [file.path for file in files] == ["f", "f"]
    for line in files[1].lines:
        assert line.old is None or old[line.old - 1] == line.text
        assert line.new is None or new[line.new - 1] == line.text
    assert len(old) - files[1].count("removed") == len(new) - files[1].count("added")
