-- Dreams in the order in which they were staged, whatever the clock said, and whether a proposal of each is undecided.
-- Triggers keep it, so it stays true beside a server of format 1.
CREATE TABLE inbox (
    number INTEGER PRIMARY KEY, dream TEXT NOT NULL UNIQUE, open INTEGER NOT NULL,
    last_change INTEGER NOT NULL    -- the newest change when it was staged; 0 for a dream that was only found
);
CREATE INDEX inbox_open ON inbox (number) WHERE open;
CREATE VIEW open_dreams (id) AS SELECT id FROM dreams WHERE closed = ''
    AND EXISTS (SELECT 1 FROM proposals WHERE dream = dreams.id AND state IN ('pending', 'approved'));
INSERT INTO inbox SELECT NULL, id, id IN open_dreams,
    coalesce((SELECT c.id FROM changes c WHERE c.time < d.time - 1 ORDER BY c.id DESC LIMIT 1), 0)
    FROM dreams d ORDER BY time, id;

CREATE TRIGGER dream_recorded AFTER INSERT ON dreams BEGIN
    INSERT INTO inbox SELECT NULL, new.id, 0, coalesce((SELECT max(id) FROM changes), 0) * (new.via != 'found')
        WHERE NOT EXISTS (SELECT 1 FROM inbox WHERE dream = new.id);
    UPDATE inbox SET open = EXISTS (SELECT 1 FROM open_dreams WHERE id = new.id) WHERE dream = new.id;
END;
CREATE TRIGGER dream_forgotten AFTER DELETE ON dreams BEGIN
    DELETE FROM inbox WHERE dream = old.id;
END;
CREATE TRIGGER proposal_recorded AFTER INSERT ON proposals BEGIN
    UPDATE inbox SET open = EXISTS (SELECT 1 FROM open_dreams WHERE id = new.dream) WHERE dream = new.dream;
END;
CREATE TRIGGER proposal_forgotten AFTER DELETE ON proposals BEGIN
    UPDATE inbox SET open = EXISTS (SELECT 1 FROM open_dreams WHERE id = old.dream) WHERE dream = old.dream;
END;

CREATE INDEX proposals_rejected ON proposals (key) WHERE state = 'rejected';
CREATE INDEX proposal_skills_by_dream ON proposal_skills (dream);
