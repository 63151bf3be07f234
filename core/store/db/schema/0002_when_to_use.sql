-- NULL until the skill is read again. Format 1 read neither `when_to_use` nor agents/openai.yaml.
ALTER TABLE skills ADD COLUMN when_to_use TEXT;
UPDATE skills SET stamp = 0 WHERE present;
DELETE FROM sweeps;
