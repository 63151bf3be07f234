-- A revoked token keeps its row, so that revoking the last one does not open the server to everyone.
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,            -- 'read', 'propose', 'write' or 'owner'
    hash TEXT NOT NULL UNIQUE,      -- SHA-256 of the token, in hex
    created_at REAL NOT NULL,
    revoked_at REAL
);
CREATE UNIQUE INDEX tokens_by_name ON tokens (name COLLATE NOCASE) WHERE revoked_at IS NULL;
