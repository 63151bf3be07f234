-- queries.db: what agents asked, and what came of it. Being a file of its own, it is in no backup.
-- Times are seconds since the epoch. A skill goes by its identity.

CREATE TABLE IF NOT EXISTS queries (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    kind TEXT NOT NULL,             -- 'search', or 'prompt' for one that drew a suggestion
    client TEXT NOT NULL,
    person TEXT NOT NULL,           -- '' for the owner, else the name of a token
    project TEXT NOT NULL,
    fit TEXT NOT NULL,              -- 'good', 'weak' or 'none'
    text TEXT NOT NULL              -- with credentials masked; '' when it may not be kept
);
CREATE INDEX IF NOT EXISTS queries_by_time ON queries (time);

-- Each skill that a query brought up.
CREATE TABLE IF NOT EXISTS offers (
    query INTEGER NOT NULL REFERENCES queries ON DELETE CASCADE,
    skill TEXT NOT NULL,
    rank INTEGER NOT NULL,          -- from 1, by the skills' text alone; 0 in a search of one category
    opened REAL,
    terms BLOB,                     -- the query's first terms, for as long as it helps to find the skill
    PRIMARY KEY (query, skill)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS offers_that_teach ON offers (skill, query) WHERE terms IS NOT NULL;

CREATE TABLE IF NOT EXISTS conversations (
    id TEXT PRIMARY KEY,            -- a hash of the client's id for it
    time REAL NOT NULL,             -- of its latest prompt
    person TEXT NOT NULL,
    project TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS conversations_by_time ON conversations (time);

-- The skills that were suggested or opened in a conversation.
CREATE TABLE IF NOT EXISTS met (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    skill TEXT NOT NULL,
    PRIMARY KEY (conversation, skill)
) WITHOUT ROWID;

-- When each client's hook last asked for a suggestion.
CREATE TABLE IF NOT EXISTS hook_calls (client TEXT PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;

-- Each time that the person gave an instruction that they had given before.
CREATE TABLE IF NOT EXISTS repeats (time REAL NOT NULL, text TEXT NOT NULL);

PRAGMA user_version = 1;
