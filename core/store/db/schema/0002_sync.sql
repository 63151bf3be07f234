-- How many of a skill's uses the remote knows of. The rest are this machine's to publish.
CREATE TABLE shared_uses (skill INTEGER PRIMARY KEY, uses INTEGER NOT NULL);

-- The conflicts that were found here and are not yet published.
CREATE TABLE sync_conflicts (id TEXT PRIMARY KEY, identity TEXT NOT NULL, record TEXT NOT NULL);

-- All that is kept of a purged skill, so that no other machine hands it back.
CREATE TABLE purged (identity TEXT PRIMARY KEY, digests TEXT NOT NULL) WITHOUT ROWID;
