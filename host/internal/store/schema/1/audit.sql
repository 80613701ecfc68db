-- Without a rowid, SQLite would give each record of over a kilobyte a page of its own, and copy records into its inner pages.
-- A store that the first release made has the table in that form, and keeps it: no statement depends on the form.
CREATE TABLE audit_records (
    agent  TEXT NOT NULL,
    number BIGINT NOT NULL,
    time   BIGINT NOT NULL,
    kind   TEXT NOT NULL,
    run    TEXT NOT NULL,
    prev   BYTEA NOT NULL,
    hash   BYTEA NOT NULL,
    body   BYTEA NOT NULL,
    PRIMARY KEY (agent, number)
);
CREATE INDEX audit_records_by_run ON audit_records (agent, run, number);

-- What a checkpoint says of an agent besides its head.
CREATE TABLE audit_standing (
    agent       TEXT PRIMARY KEY,
    ended       TEXT NOT NULL,
    balance     BIGINT NOT NULL,
    spent_today BIGINT NOT NULL,
    spent_total BIGINT NOT NULL,
    violations  BIGINT NOT NULL
) /* WITHOUT ROWID */;

-- Never exported.
CREATE TABLE audit_withheld (
    agent  TEXT NOT NULL,
    digest TEXT NOT NULL,
    salt   BYTEA NOT NULL,
    value  BYTEA NOT NULL,
    PRIMARY KEY (agent, digest)
) /* WITHOUT ROWID */;

-- The public half of the key that signs this store's checkpoints.
CREATE TABLE audit_key (
    only_row BIGINT PRIMARY KEY,
    verifier TEXT NOT NULL
) /* WITHOUT ROWID */;
