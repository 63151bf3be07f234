import os
import subprocess

import pytest

from support.cli import SKILLKEEP


def test_one_key_approves_rejects_or_skips_and_one_more_applies(dreams):
    id = dreams.stage("memory: A.", "memory: B.", "memory: C.", "memory: D.")
    shown = dreams("review", tty=True, input="ar\n?say").out
    assert "\x1b[32m+A.\x1b[0m" in shown
    assert dreams.status(id) == ["staged", "applied", "rejected", "pending", "applied"]
    assert dreams.read() == "A.\n§\nD."


def test_a_word_typed_out_is_one_answer(dreams):
    id = dreams.stage(*(f"memory: {letter}." for letter in "ABCDE"))
    dreams("review", tty=True, input="approve\naprove\nSKIP\napproveskip\nyes\n")
    assert dreams.status(id) == ["staged", "applied", "applied", "pending", "applied", "pending"]


def test_without_a_terminal_it_gives_commands_that_work_as_printed(dreams):
    id = dreams.stage("memory: A.")
    assert f"  skillkeep dream approve {id} p1" in dreams("review").out


@pytest.mark.slow
@pytest.mark.parametrize("keys", ["aqn", "a", "a\x03y"])
def test_quitting_or_the_end_of_input_keeps_approvals_and_applies_nothing(dreams, keys):
    first, second = dreams.stage("memory: A.", "memory: B."), dreams.stage("memory: C.")
    assert "+C." not in dreams("review", tty=True, input=keys).out
    assert (dreams.status(first), dreams.status(second)) == (["staged", "approved", "pending"], ["staged", "pending"])
    assert dreams.read() == ""


@pytest.mark.slow
def test_a_conflict_cannot_be_approved_and_a_dream_can_be_discarded(dreams, make_skill):
    make_skill("deploy")
    first, second = dreams.stage("skill: path=deploy | A."), dreams.stage("memory: B.", "memory: C.")
    dreams.cli("pin", "deploy")
    assert "pinned" in dreams("review", tty=True, input="ar\ndy").out
    assert (dreams.status(first), dreams.status(second)[0]) == (["discarded", "rejected"], "discarded")
    assert "No dream is waiting" in dreams("review", tty=True).out


def test_text_cannot_move_the_cursor_or_hide_itself(dreams):
    dreams.stage("memory: Shown\x1b[2K\u202e and hidden.")
    shown = dreams("review", tty=True, input="s").out
    assert "\x1b[2K" not in shown
    assert "\u202e" not in shown


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_on_a_real_terminal_a_key_needs_no_enter_an_arrow_is_no_answer_and_a_word_is_one(dreams, home):
    import pty

    def wait_for_question():
        seen = b""
        while not seen.endswith(b"> "):
            seen += os.read(ours, 4096)

    id = dreams.stage("memory: A.", "memory: B.", "memory: C.")
    ours, theirs = pty.openpty()
    with subprocess.Popen([*SKILLKEEP, "dream", "review", "--home", home], stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        try:
            for keys in (b"\x1b[Ar", "Trop tôtx\x7f.\r".encode(), b"approve", b"a", b"y"):
                wait_for_question()
                os.write(ours, keys)
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
    assert dreams.status(id) == ["applied", "rejected", "applied", "applied"]
    assert "(Trop tôt.)" in dreams.create("DREAM: memory: A.")["skipped"][0]
