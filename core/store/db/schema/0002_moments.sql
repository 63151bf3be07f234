-- How far each transcript has been searched for moments.
CREATE TABLE harvested (
    source TEXT PRIMARY KEY,        -- its real path
    stamp TEXT NOT NULL,            -- its size and time then
    cues TEXT NOT NULL,             -- the version of the cues that it was searched with
    bookmark TEXT NOT NULL,         -- JSON
    problems TEXT NOT NULL,         -- JSON: the line and the reason of each thing that could not be read
    listed INTEGER NOT NULL         -- it is one of `[dream] sources`
) WITHOUT ROWID;

-- The moments that nobody has dealt with. Credentials are masked. One may stand in several transcripts.
CREATE TABLE moments (
    id TEXT NOT NULL, source TEXT NOT NULL, line INTEGER NOT NULL,
    kind TEXT NOT NULL, quote TEXT NOT NULL,
    context TEXT NOT NULL,          -- JSON: the line, role and text of what led to it
    folder TEXT NOT NULL,
    project TEXT NOT NULL,          -- its remote or path, or '' for none
    is_personal INTEGER NOT NULL,
    PRIMARY KEY (id, source)
);
CREATE INDEX moments_of_project ON moments (project, source, id);

-- Of a moment that was dealt with, only the hash stays.
CREATE TABLE settled_moments (id TEXT PRIMARY KEY) WITHOUT ROWID;
