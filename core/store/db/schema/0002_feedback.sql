-- The revision that each piece of feedback was about. As a column of `feedback` it would stop a server of format 1,
-- which names no columns when it adds a row.
CREATE TABLE feedback_revisions (
    skill INTEGER NOT NULL, time REAL NOT NULL, revision TEXT NOT NULL, PRIMARY KEY (skill, time)
) WITHOUT ROWID;
CREATE TRIGGER drop_feedback_revision AFTER DELETE ON feedback BEGIN
    DELETE FROM feedback_revisions WHERE skill = old.skill AND time = old.time;
END;
