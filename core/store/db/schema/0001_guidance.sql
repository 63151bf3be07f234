-- `plan` is a hash of all that decides a run's results: an unfinished run with the same plan is resumed.
CREATE TABLE guidance_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    plan TEXT NOT NULL,
    finished INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL
);

CREATE TABLE guidance_episodes (
    run INTEGER NOT NULL,
    stage TEXT NOT NULL,
    guidance TEXT NOT NULL,
    scenario TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (run, stage, guidance, scenario, repeat)
);
