-- What the digests in the tables below are keyed with. Never exported.
CREATE TABLE tally_keys (
    agent  TEXT PRIMARY KEY,
    secret TEXT NOT NULL
) /* WITHOUT ROWID */;

-- Calls that the chain does not hold, in digested form: erased, recovered and inherited ones.
CREATE TABLE tally_carried (
    agent    TEXT NOT NULL,
    place    BIGINT NOT NULL, -- where it ended among the chain's records, or else where it began
    run      TEXT NOT NULL,
    action   BIGINT NOT NULL,
    digested BYTEA NOT NULL,
    PRIMARY KEY (agent, place)
);
CREATE INDEX tally_carried_by_run ON tally_carried (agent, run, action);

-- The two tables below are derived from the chain and the carried calls, and are made anew if both are emptied.

-- What the index counts, and how far it has read, as JSON.
CREATE TABLE tally_progress (
    agent    TEXT PRIMARY KEY,
    progress BYTEA NOT NULL
);

-- Each series of calls is a tree of sums, whose root is node 0.
CREATE TABLE tally_nodes (
    agent  TEXT NOT NULL,
    series BYTEA NOT NULL,
    node   BIGINT NOT NULL,
    slots  BYTEA NOT NULL,
    PRIMARY KEY (agent, series, node)
) /* WITHOUT ROWID */;
