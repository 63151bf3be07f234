-- Times are seconds since the epoch. Paths are relative to the home and use forward slashes.

CREATE TABLE kv (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- One row for each skill ever seen. A row outlives its folder (present = 0), and a key is never reused.
CREATE TABLE skills (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    seq INTEGER NOT NULL,           -- rises with each update, so that a process reads only what changed
    present INTEGER NOT NULL,
    root TEXT NOT NULL,             -- 'skills', 'archive', 'bundled', or the path of a read-only root
    folder TEXT NOT NULL,
    id TEXT NOT NULL,
    main TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    digest TEXT NOT NULL,
    platforms TEXT NOT NULL,
    manual INTEGER NOT NULL,
    problem TEXT NOT NULL,
    link TEXT NOT NULL,
    stamp INTEGER NOT NULL,
    leaf INTEGER NOT NULL,
    origin TEXT NOT NULL,
    state TEXT NOT NULL,
    pin TEXT NOT NULL,
    since REAL NOT NULL,
    absorbed_into INTEGER,
    source TEXT,
    imported_at REAL
);
CREATE INDEX skills_by_seq ON skills (seq);
CREATE INDEX skills_vanished ON skills (root) WHERE NOT present;

CREATE TABLE sweeps (root TEXT PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE usage (skill INTEGER PRIMARY KEY, uses INTEGER NOT NULL, last_used_at REAL);
CREATE TABLE uses_by_day (
    day INTEGER NOT NULL, skill INTEGER NOT NULL, uses INTEGER NOT NULL, PRIMARY KEY (day, skill)
) WITHOUT ROWID;
CREATE TABLE active_days (day INTEGER PRIMARY KEY, last REAL NOT NULL);

-- Counting a use is one statement, which keeps a view to one trip to the database's thread.
CREATE VIEW new_uses (skill, time) AS SELECT NULL, NULL;
CREATE TRIGGER count_use INSTEAD OF INSERT ON new_uses BEGIN
    INSERT INTO usage VALUES (new.skill, 1, new.time)
        ON CONFLICT (skill) DO UPDATE SET uses = uses + 1, last_used_at = max(coalesce(last_used_at, 0), new.time);
    INSERT INTO uses_by_day VALUES (CAST(new.time / 86400 AS INTEGER), new.skill, 1)
        ON CONFLICT (day, skill) DO UPDATE SET uses = uses + 1;
    INSERT INTO active_days VALUES (CAST(new.time / 86400 AS INTEGER), new.time)
        ON CONFLICT (day) DO UPDATE SET last = max(last, new.time);
END;

CREATE TABLE feedback (
    skill INTEGER NOT NULL, time REAL NOT NULL, author TEXT NOT NULL, outcome TEXT NOT NULL, note TEXT NOT NULL
);
CREATE INDEX feedback_by_skill ON feedback (skill);

-- The last known state of the home's files. Skill 0 stands for memory and guidance.
CREATE TABLE tracked (skill INTEGER PRIMARY KEY);
CREATE TABLE files (
    skill INTEGER NOT NULL, file TEXT NOT NULL, hash TEXT NOT NULL, mode INTEGER NOT NULL, stamp INTEGER NOT NULL,
    PRIMARY KEY (skill, file)
) WITHOUT ROWID;
CREATE TABLE blobs (hash TEXT PRIMARY KEY, zlib BLOB NOT NULL);

CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    kind TEXT NOT NULL,             -- 'person', 'agent', 'curator' or 'hand'
    author TEXT NOT NULL,
    summary TEXT NOT NULL,
    applied INTEGER NOT NULL,
    moves TEXT NOT NULL,            -- JSON: [[from, to]], made before the edits
    folders TEXT NOT NULL,          -- JSON: {path: [mode, was empty]}, as the change found them
    shape TEXT NOT NULL             -- JSON: the same, as the change must leave them
);
CREATE INDEX changes_unapplied ON changes (id) WHERE NOT applied;

CREATE TABLE edits (
    change INTEGER NOT NULL, skill INTEGER NOT NULL, file TEXT NOT NULL, path TEXT NOT NULL,
    old_hash TEXT, old_mode INTEGER, new_hash TEXT, new_mode INTEGER,
    conflict INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (change, skill, file)
) WITHOUT ROWID;
CREATE INDEX edits_by_skill ON edits (skill);
CREATE INDEX edits_in_conflict ON edits (change) WHERE conflict;

-- One row for each skill that a change concerns.
CREATE TABLE transitions (
    change INTEGER NOT NULL, skill INTEGER NOT NULL,
    id TEXT NOT NULL, path TEXT NOT NULL,
    fields TEXT NOT NULL,           -- JSON: {field: [before, after]}
    uses INTEGER NOT NULL, last_used_at REAL, used INTEGER NOT NULL,
    PRIMARY KEY (change, skill)
) WITHOUT ROWID;
CREATE INDEX transitions_by_skill ON transitions (skill);

-- Labels that commit with a change: which change it undoes, which proposal it applies.
CREATE TABLE tags (tag TEXT NOT NULL, change INTEGER NOT NULL, PRIMARY KEY (tag, change)) WITHOUT ROWID;
