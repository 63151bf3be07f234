import asyncio
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from skillkeep.core.library.library import open_library
from skillkeep.core.search import analysts, indexer
from skillkeep.core.search.query import rebuild, search
from skillkeep.core.search.terms import term_of
from skillkeep.core.store.tables.search import postings
from support.skills import make_skill as make_in

WORDS = [f"word{number}" for number in range(40)]


def sql(home, statement):
    with closing(sqlite3.connect(home / "skillkeep.db")) as db, db:
        return db.execute(statement).fetchall()


async def scores(library, query):
    return {hit.skill.id: hit.score for hit in await search(library, query, limit=2000)}


def write_some(root, numbers, rng):
    for number in numbers:
        description, body = (" ".join(rng.choices(WORDS, range(40, 0, -1), k=count)) for count in (4, 20))
        make_in(root, f"s{number}", description, body)


def test_sums_of_long_integers_equal_plain_sums():
    rng = random.Random(1)
    lists, expected = [], [0] * (3 * postings.BLOCK)
    for count in [1, 47, 48, 1024] * 20:
        block, slots = rng.randrange(3), rng.sample(range(postings.BLOCK), count)
        entries = [slot << postings.WEIGHT_BITS | rng.randint(1, postings.MAX_WEIGHT) for slot in slots]
        lists.append((block, postings.encode(entries)[0], 4 * postings.MAX_WEIGHT))
        for slot, entry in zip(slots, entries, strict=True):
            expected[block * postings.BLOCK + slot] += 4 * (entry & postings.MAX_WEIGHT)
    assert postings.add_up(lists, 3) == expected


def test_positions_are_where_the_terms_stand():
    rng = random.Random(2)
    terms = [term_of(word) for word in WORDS]
    texts = [rng.choices(terms, k=length) for length in (0, 1, 9, 300)]
    found = postings.positions(terms[:20], [postings.sequence_of(text) for text in texts])
    for term in terms[:20]:
        assert found[term] == [sum(1 << at for at, there in enumerate(text) if there == term) for text in texts]


async def test_any_run_of_edits_leaves_the_index_that_a_rebuild_gives(home, library, cli):
    rng, root = random.Random(3), home / "skills"
    await library.fresh()
    # The keys that follow lie on both sides of a block's end.
    sql(home, "UPDATE skills SET key = 960, present = 0, seq = 1000 WHERE key = (SELECT max(key) FROM skills)")
    write_some(root, range(130), rng)
    for step, edited in enumerate((1, 5, 60, 2)):
        await library.fresh(force=True)
        await search(library, "word1")
        write_some(root, rng.sample(range(20, 140), edited), rng)
        shutil.rmtree(root / f"s{step}")
        (root / f"s{step + 5}").rename(root / f"moved{step}")
        cli("archive", f"s{step + 10}")
    await library.fresh(force=True)
    before = await scores(library, "word0 word7 word39")
    rows = "SELECT id, in_about, in_text, weight FROM search_postings"
    kept = sql(home, rows)
    await rebuild(library)
    assert len({block for (block,) in sql(home, "SELECT block FROM search_shelves")}) == 2
    assert sql(home, rows) == kept
    assert await scores(library, "word0 word7 word39") == before
    assert {"moved0", "s10"} <= set(await scores(library, "s5 s10"))


async def test_an_edit_that_one_process_indexed_is_right_in_another(home, make_skill, library):
    make_skill("notes", "Notes.", "About walruses.")
    assert list(await scores(library, "walrus")) == ["notes"]
    make_skill("notes", "Notes.", "About narwhals.")
    async with open_library(home) as other:
        assert list(await scores(other, "narwhal")) == ["notes"]
    assert list(await scores(library, "narwhal")) == ["notes"]
    assert await scores(library, "walrus") == {}


async def test_a_file_that_changes_under_the_indexer_is_indexed_again(make_skill, library):
    make_skill("notes", "Notes.", "About walruses.")
    await library.fresh()
    make_skill("notes", "Notes.", "About narwhals.")
    await search(library, "notes")
    make_skill("notes", "Notes.", "About walruses.")
    assert list(await scores(library, "walrus")) == ["notes"]
    assert await scores(library, "narwhal") == {}


async def test_roots_that_only_another_process_serves_change_no_result(home, tmp_path, make_skill, library):
    make_skill("mine", "Feed the otters.")
    alone = await scores(library, "feed otters")
    for number in range(5):
        make_in(tmp_path / "team", f"theirs-{number}", "Count the otters.")
    async with open_library(home, [str(tmp_path / "team")]) as other:
        assert len(await scores(other, "otters")) == 6
        assert await scores(library, "feed otters") == alone
        await rebuild(library)
        assert len(await scores(other, "otters")) == 6


@pytest.mark.slow
async def test_libraries_that_start_together_all_get_whole_results(home, monkeypatch):
    monkeypatch.setattr(indexer, "LARGE_JOB", 10)
    write_some(home / "skills", range(30), random.Random(4))

    async def first_search():
        async with open_library(home) as library:
            return await scores(library, " ".join(WORDS))

    first, *others = await asyncio.gather(*(first_search() for _ in range(3)))
    assert len(first) == 30
    assert others == [first, first]


@pytest.mark.slow
@pytest.mark.parametrize("python", ["the real one", "missing", "dies"])
async def test_a_large_job_gives_the_same_index_whatever_becomes_of_its_process(home, library, monkeypatch, python):
    write_some(home / "skills", range(12), random.Random(5))
    expected = await scores(library, "word0 word9")
    sql(home, "DELETE FROM search_postings")
    monkeypatch.setattr(indexer, "LARGE_JOB", 10)
    if python == "missing":
        monkeypatch.setattr(sys, "executable", str(home / "no-python"))
    elif python == "dies":
        monkeypatch.setenv("PYTHONHOME", str(home))
    else:
        monkeypatch.delattr("skillkeep.core.search.analysts.analyse_files")
    await rebuild(library)
    assert await scores(library, "word0 word9") == expected


@pytest.mark.slow
@pytest.mark.parametrize("is_read_only, guess", [(False, 0), (True, 0), (False, 3)])
async def test_analysis_begins_during_the_first_sweep_and_a_wrong_guess_is_harmless(
    home, tmp_path, monkeypatch, is_read_only, guess
):
    monkeypatch.setattr(indexer, "LARGE_JOB", 10)
    shelves, analyse = [], analysts._Analyst.analyse
    monkeypatch.setattr(analysts._Analyst, "analyse", lambda self, shelf: shelves.append(shelf) or analyse(self, shelf))
    monkeypatch.setattr(indexer, "HeadStart", lambda home, key, fewest: analysts.HeadStart(home, key + guess, fewest))
    async with open_library(home) as library:
        await library.fresh()
    sql(home, "UPDATE skills SET key = 1000 WHERE key = (SELECT max(key) FROM skills)")
    write_some(root := tmp_path / "team" if is_read_only else home / "skills", range(40), random.Random(6))
    async with open_library(home, [str(root)] * is_read_only) as library:
        first = await scores(library, " ".join(WORDS))
        assert len(first) == 40 and shelves[0][0].key == 1001 + guess
        assert sum(shelf[0].id == "s0" for shelf in shelves) == 1 + bool(guess)
        await rebuild(library)
        assert await scores(library, " ".join(WORDS)) == first


KILLED_MIDWAY = """
import os, sys
from skillkeep.cli.main import main
from skillkeep.core.store.tables.search import search_index

rewrite = search_index._rewrite
async def rewrite_and_die(*arguments):
    await rewrite(*arguments)
    os.kill(os.getpid(), 9)
search_index._rewrite = rewrite_and_die
sys.argv = ["skillkeep", "--home", sys.argv[1], "search", "anything"]
main()
"""


@pytest.mark.slow
def test_a_process_killed_while_it_indexes_leaves_nothing_half_done(home, make_skill, cli):
    make_skill("notes", "Notes.", "About walruses.")
    cli("search", "walrus")
    make_skill("notes", "Notes.", "About narwhals.")
    assert subprocess.run([sys.executable, "-c", KILLED_MIDWAY, home], timeout=120).returncode in (-9, 9)
    assert [hit["id"] for hit in cli("search", "narwhal", "--json").json] == ["notes"]
    assert cli("search", "walrus", "--json").json == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE search_postings SET text = x'010203'",
        "UPDATE search_postings SET in_text = 'many'",
        "UPDATE search_sequences SET codes = x'01'",
        "DELETE FROM search_marks",
        "DELETE FROM search_shelves",
        "DELETE FROM search_sequences",
    ],
)
def test_a_damaged_index_mends_itself(home, make_skill, cli, damage):
    make_skill("notes", "Notes.", "About grey walruses.")
    make_skill("more", "Notes.", "About grey seals.")
    cli("search", "walrus")
    sql(home, damage)
    make_skill("notes", "Notes.", "About grey narwhals.")
    assert [hit["id"] for hit in cli("search", "grey narwhal", "--json").json] == ["notes", "more"]
    assert cli("search", "walrus", "--json").json == []


def test_doctor_fix_brings_back_lost_postings(home, make_skill, cli):
    make_skill("notes", "Notes.", "About walruses.")
    cli("search", "walrus")
    sql(home, "DELETE FROM search_postings")
    cli("doctor", "--fix")
    assert [hit["id"] for hit in cli("search", "walrus", "--json").json] == ["notes"]


async def test_a_lost_database_is_indexed_again_by_a_running_library(home, make_skill, library):
    make_skill("notes", "Notes.", "About walruses.")
    await search(library, "walrus")
    await library.store.db.close()
    for file in home.glob("skillkeep.db*"):
        file.unlink()
    assert list(await scores(library, "walrus")) == ["notes"]


def test_a_purge_leaves_no_word_of_the_skill(home, make_skill, cli):
    make_skill("secret", "Feed the quokka.", "With kumquat.")
    make_skill("kept", "Feed the cat.")
    cli("search", "quokka")
    cli("archive", "secret")
    cli("purge", "secret", "--yes")
    terms = {id % 2**postings.TERM_BITS for (id,) in sql(home, "SELECT id FROM search_postings")}
    assert term_of("cat") in terms
    assert not terms & {term_of("quokka"), term_of("kumquat")}
    assert b"quokka" not in b"".join(file.read_bytes() for file in home.glob("skillkeep.db*"))
