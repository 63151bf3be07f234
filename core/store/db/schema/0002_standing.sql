ALTER TABLE skills ADD COLUMN disabled TEXT NOT NULL DEFAULT '';
ALTER TABLE skills ADD COLUMN former_ids TEXT NOT NULL DEFAULT '';
ALTER TABLE skills ADD COLUMN put_away INTEGER NOT NULL DEFAULT 0;

-- The history says who last archived each skill. A merge is no wish to be rid of one.
UPDATE skills SET put_away = 1 WHERE root = 'archive' AND absorbed_into IS NULL AND (
    SELECT kind FROM transitions JOIN changes ON changes.id = change
    WHERE skill = skills.key AND json_extract(fields, '$.root[1]') = 'archive' ORDER BY change DESC LIMIT 1
) IN ('person', 'hand');

-- A server of format 1 that still runs replaces whole rows, which would reset every column that it does not know.
ALTER TABLE skills ADD COLUMN format INTEGER NOT NULL DEFAULT 1;
CREATE TRIGGER keep_newer_columns BEFORE INSERT ON skills
WHEN new.format = 1 AND EXISTS (SELECT 1 FROM skills WHERE key = new.key) BEGIN
    UPDATE skills SET
        seq = new.seq, present = new.present, root = new.root, folder = new.folder, id = new.id, main = new.main,
        name = new.name, description = new.description, digest = new.digest, platforms = new.platforms,
        manual = new.manual, problem = new.problem, link = new.link, stamp = new.stamp, leaf = new.leaf,
        origin = new.origin, state = new.state, pin = new.pin, since = new.since, absorbed_into = new.absorbed_into,
        source = new.source, imported_at = new.imported_at, put_away = put_away AND new.root = 'archive'
    WHERE key = new.key;
    SELECT RAISE(IGNORE);
END;
