-- The part of uses_by_day that was counted inside projects. A project is its remote or its folder, which a rename keeps.
CREATE TABLE project_uses (
    day INTEGER NOT NULL, skill INTEGER NOT NULL, project TEXT NOT NULL, uses INTEGER NOT NULL,
    PRIMARY KEY (day, skill, project)
) WITHOUT ROWID;

-- So that one statement counts a use in both tables.
CREATE VIEW new_project_uses (skill, time, project) AS SELECT NULL, NULL, NULL;
CREATE TRIGGER count_project_use INSTEAD OF INSERT ON new_project_uses BEGIN
    INSERT INTO new_uses VALUES (new.skill, new.time);
    INSERT INTO project_uses VALUES (CAST(new.time / 86400 AS INTEGER), new.skill, new.project, 1)
        ON CONFLICT (day, skill, project) DO UPDATE SET uses = uses + 1;
END;
