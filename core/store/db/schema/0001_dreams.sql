-- A dream's folder holds its content. Who staged it and what was decided are kept here, out of the folder's reach.
CREATE TABLE dreams (
    id TEXT PRIMARY KEY,
    time REAL NOT NULL,
    folder TEXT NOT NULL,           -- relative to the home when it lies inside
    live_root TEXT NOT NULL,        -- as its manifest gave it
    via TEXT NOT NULL,
    author TEXT NOT NULL,
    scope TEXT NOT NULL,
    closed TEXT NOT NULL            -- '', 'discarded', 'withdrawn' (not by a person's choice) or 'reverted'
) WITHOUT ROWID;

CREATE TABLE proposals (
    dream TEXT NOT NULL, id TEXT NOT NULL,
    digest TEXT NOT NULL,           -- of the content that was staged, or last approved
    key TEXT NOT NULL,
    state TEXT NOT NULL,            -- 'pending', 'approved', 'rejected' or 'applied'
    note TEXT NOT NULL,             -- why it was rejected
    withheld TEXT NOT NULL,         -- JSON: its operations, when they quote a credential that the folder must not hold
    PRIMARY KEY (dream, id)
) WITHOUT ROWID;
CREATE INDEX proposals_open ON proposals (dream) WHERE state IN ('pending', 'approved');

CREATE TABLE proposal_skills (
    skill INTEGER NOT NULL, dream TEXT NOT NULL, proposal TEXT NOT NULL, PRIMARY KEY (skill, dream, proposal)
) WITHOUT ROWID;

-- What unattended dreams have read: eight bytes of hash for each line or message, and never its text.
CREATE TABLE dream_sources (
    provider TEXT NOT NULL, path TEXT NOT NULL,
    stamp TEXT NOT NULL,            -- size and time when it was read to its end, else ''
    seen BLOB NOT NULL,
    PRIMARY KEY (provider, path)
);
