-- A skill's identity outlives its folder's name and this machine. A key means something only in this database.
ALTER TABLE skills ADD COLUMN identity TEXT NOT NULL DEFAULT '';
UPDATE skills SET identity = lower(hex(randomblob(8)));
CREATE INDEX skills_by_identity ON skills (identity);

-- It is given here, so that the rows of a server of format 1 that still runs get one too.
CREATE TRIGGER give_identity AFTER INSERT ON skills WHEN new.identity = '' BEGIN
    UPDATE skills SET identity = lower(hex(randomblob(8))) WHERE key = new.key;
END;
