-- A skill's identity outlives its folder's name and this machine. A key means something only in this database.
ALTER TABLE skills ADD COLUMN identity TEXT NOT NULL DEFAULT '';
UPDATE skills SET identity = lower(hex(randomblob(8)));
CREATE INDEX skills_by_identity ON skills (identity);

-- It is given here, so that the rows of a server of format 1 that still runs get one too.
CREATE TRIGGER give_identity AFTER INSERT ON skills WHEN new.identity = '' BEGIN
    UPDATE skills SET identity = lower(hex(randomblob(8))) WHERE key = new.key;
END;

-- Every readable SKILL.md that a skill of the home has had, by which it is known again wherever it turns up.
CREATE TABLE versions (
    skill INTEGER NOT NULL, digest TEXT NOT NULL,
    by_agent INTEGER NOT NULL,      -- whether the skill was an agent's when it last had this text
    seq INTEGER NOT NULL,           -- of the skill's row at that time
    PRIMARY KEY (skill, digest)
) WITHOUT ROWID;
CREATE INDEX versions_by_digest ON versions (digest);

INSERT OR IGNORE INTO versions
    SELECT key, digest, origin = 'agent', seq FROM skills WHERE root IN ('skills', 'archive') AND digest != ''
    UNION ALL SELECT key, old_hash, origin = 'agent', 0 FROM edits JOIN skills ON key = skill
        WHERE lower(file) = 'skill.md' AND old_hash IS NOT NULL;

-- Triggers keep the table, so that no writer of either format can forget to.
CREATE VIEW new_versions (skill) AS SELECT NULL;
CREATE TRIGGER note_version INSTEAD OF INSERT ON new_versions BEGIN
    INSERT INTO versions SELECT key, digest, origin = 'agent', seq FROM skills
        WHERE key = new.skill AND root IN ('skills', 'archive') AND digest != '' AND problem = ''
        ON CONFLICT (skill, digest) DO UPDATE SET by_agent = excluded.by_agent, seq = excluded.seq;
END;
CREATE TRIGGER note_inserted AFTER INSERT ON skills BEGIN INSERT INTO new_versions VALUES (new.key); END;
CREATE TRIGGER note_updated AFTER UPDATE OF digest ON skills BEGIN INSERT INTO new_versions VALUES (new.key); END;

-- Once a person takes a skill back, checking out an older text must not hand it to the agents again.
CREATE TRIGGER take_back AFTER UPDATE OF by_agent ON versions WHEN old.by_agent AND NOT new.by_agent BEGIN
    UPDATE versions SET by_agent = 0 WHERE skill = new.skill AND by_agent;
END;
