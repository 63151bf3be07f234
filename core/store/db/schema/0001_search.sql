-- The search index. All of it can be rebuilt from the folders. postings.py describes the blobs.

-- A shelf holds the skills of one root within one block of 1,024 keys. An update touches one shelf, whatever the
-- library's size, and a process reads only the shelves of the roots that it serves.
CREATE TABLE search_shelves (id INTEGER PRIMARY KEY, root TEXT NOT NULL, block INTEGER NOT NULL, UNIQUE (root, block));

CREATE TABLE search_postings (
    id INTEGER PRIMARY KEY,         -- the shelf, then the term's 40 bits
    about BLOB NOT NULL,            -- where the term is in a name or description
    text BLOB NOT NULL,             -- where it is anywhere in SKILL.md
    in_about INTEGER NOT NULL,
    in_text INTEGER NOT NULL,
    weight INTEGER NOT NULL         -- the sum of the weights in `text`
);

-- The mark tells what was indexed. It is apart from the sequence so that checking every skill reads few pages.
CREATE TABLE search_marks (skill INTEGER PRIMARY KEY, shelf INTEGER NOT NULL, mark TEXT NOT NULL);
CREATE TABLE search_sequences (skill INTEGER PRIMARY KEY, codes BLOB NOT NULL);

-- The stems of names and descriptions, for mending typing mistakes.
CREATE TABLE search_stems (stem TEXT PRIMARY KEY) WITHOUT ROWID;
