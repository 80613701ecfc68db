-- The sets of columns by which records without keys have been known.
CREATE TABLE run_shapes (
    agent TEXT NOT NULL,
    shape TEXT NOT NULL,
    PRIMARY KEY (agent, shape)
) /* WITHOUT ROWID */;

-- Each `key` that the agent's [input] has had, and having none.
CREATE TABLE run_keyings (
    agent   TEXT NOT NULL,
    name    TEXT NOT NULL, -- the columns in one spelling; empty for no key
    columns TEXT NOT NULL, -- the columns as they were written, in JSON
    prefix  TEXT NOT NULL, -- what its keys begin with in a slot
    settled BOOLEAN NOT NULL, -- nothing had been run before it, or a whole input has been read under it
    PRIMARY KEY (agent, name)
) /* WITHOUT ROWID */;

-- The files that records without keys came in.
CREATE TABLE run_files (
    agent TEXT NOT NULL,
    id    TEXT NOT NULL,
    added BIGINT NOT NULL, -- how many records it was the first to hold
    bases TEXT NOT NULL, -- the earlier files that it grew from, parted by spaces
    PRIMARY KEY (agent, id)
) /* WITHOUT ROWID */;

-- The records that each file added.
CREATE TABLE run_records (
    agent    TEXT NOT NULL,
    name     TEXT NOT NULL, -- its fingerprint, and which occurrence of that it is
    file     TEXT NOT NULL,
    slot     TEXT NOT NULL, -- where its run stands
    key_slot TEXT NOT NULL, -- a hash of the key that it was found to have, once [input] named one
    PRIMARY KEY (agent, name, file)
) /* WITHOUT ROWID */;
CREATE INDEX run_records_by_key ON run_records (agent, key_slot) WHERE key_slot <> '';
CREATE INDEX runs_in_jobs ON runs (agent, id) WHERE job <> 0;

-- Records that have acted in a run which the agent does not have: a predecessor's, or one that a restore has lost.
CREATE TABLE run_marks (
    agent    TEXT NOT NULL,
    identity TEXT NOT NULL,
    run      TEXT NOT NULL,
    content  TEXT NOT NULL,
    why      TEXT NOT NULL, -- why the record is held; empty if it is skipped
    doubter  TEXT NOT NULL, -- the predecessor that has the run, if that was in doubt
    PRIMARY KEY (agent, identity)
) /* WITHOUT ROWID */;
