"""The database's format. All files `schema/NNNN_*.sql` with one number are one migration."""

import sqlite3
from contextlib import closing
from pathlib import Path

import aiosqlite

from ...errors import StorageError

FORMAT = 2
_SCHEMA = Path(__file__).parent / "schema"
_PARTS = "SELECT part.name, field.name FROM sqlite_master AS part LEFT JOIN pragma_table_info(part.name) AS field"


async def format_of(connection: aiosqlite.Connection, path: Path) -> int:
    ((found,),) = await connection.execute_fetchall("PRAGMA user_version")
    if found > FORMAT:
        raise StorageError(
            f"{path} was written by a newer Skillkeep (format {found}; this one reads up to {FORMAT}). "
            "Nothing was changed.",
            "Upgrade Skillkeep.",
        )
    return found


async def migrate(connection: aiosqlite.Connection, path: Path) -> None:
    """Brings the database to the current format. Each step commits with its number. Hold the home's lock."""
    found = await format_of(connection, path)
    await connection.execute_fetchall("PRAGMA journal_mode = WAL")
    for number in range(found + 1, FORMAT + 1):
        await connection.executescript(f"BEGIN IMMEDIATE;\n{_script(number)}\nPRAGMA user_version = {number};\nCOMMIT;")


def is_misshapen(path: Path) -> bool:
    """Whether a database lacks part of the format that it claims, or is another program's."""
    try:
        with closing(sqlite3.connect(path)) as found, closing(sqlite3.connect(":memory:")) as sound:
            found.execute("BEGIN")
            ((claimed,),) = found.execute("PRAGMA user_version")
            sound.executescript("\n".join(_script(number) for number in range(1, min(claimed, FORMAT) + 1)))
            parts, needed = set(found.execute(_PARTS)), set(sound.execute(_PARTS))
    except sqlite3.Error:
        return False
    return claimed <= FORMAT and not parts >= needed if claimed else bool(parts)


def _script(number: int) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in sorted(_SCHEMA.glob(f"{number:04}_*.sql")))
