-- Stretches in which no client asked for anything. The request that ends one erases the evidence of it, so it is noted
-- here first. A silence replaces all earlier ones that were no longer, which keeps the table to a few rows.
CREATE TABLE silences (ended REAL NOT NULL, seconds REAL NOT NULL);
CREATE VIEW silent_since (time) AS SELECT coalesce(
    (SELECT last FROM active_days ORDER BY day DESC LIMIT 1),
    (SELECT min(coalesce(imported_at, since)) FROM skills WHERE origin = 'agent')
);
CREATE TRIGGER note_silence BEFORE INSERT ON active_days WHEN new.last - (SELECT time FROM silent_since) >= 1 BEGIN
    DELETE FROM silences WHERE seconds <= new.last - (SELECT time FROM silent_since);
    INSERT INTO silences SELECT new.last, new.last - time FROM silent_since;
END;

-- What was last put before a reviewer: one skill (a = b), or a pair (a < b).
CREATE TABLE reviewed (
    a INTEGER NOT NULL, b INTEGER NOT NULL, time REAL NOT NULL, revisions TEXT NOT NULL,
    verdict TEXT NOT NULL,          -- 'seen', 'staged', or 'kept by <model>'
    PRIMARY KEY (a, b)
) WITHOUT ROWID;
