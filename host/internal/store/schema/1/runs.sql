-- How each run stands. What it did is in the chain.
CREATE TABLE runs (
    agent     TEXT NOT NULL,
    id        TEXT NOT NULL,
    slot      TEXT NOT NULL, -- the record that it stands for; empty once another run has taken its place
    content   TEXT NOT NULL,
    pass      BIGINT NOT NULL, -- the last pass that matched it with a record of a job
    taken_in  BIGINT NOT NULL, -- the last pass that ran it
    job       BIGINT NOT NULL,
    status    TEXT NOT NULL,
    waits_for TEXT NOT NULL,
    effects   BIGINT NOT NULL, -- actions that took effect, or may have
    in_flight BOOLEAN NOT NULL, -- the last action has no result
    holder    TEXT NOT NULL,
    lease     BIGINT NOT NULL,
    PRIMARY KEY (agent, id)
) /* WITHOUT ROWID */;
CREATE INDEX runs_by_slot ON runs (agent, slot, pass);
CREATE INDEX runs_unfinished ON runs (agent, id) WHERE status IN ('running', 'waiting');
CREATE INDEX runs_in_flight ON runs (agent, id) WHERE in_flight;

-- One row for each time that an input was gone through.
CREATE TABLE run_passes (
    agent  TEXT NOT NULL,
    number BIGINT NOT NULL,
    job    BIGINT NOT NULL, -- the pass that began the job; 0 when records have keys
    input  TEXT NOT NULL,
    holder TEXT NOT NULL,
    whole  BOOLEAN NOT NULL, -- it came to the end of the input
    open   BOOLEAN NOT NULL, -- no later pass has taken over its job, or found that finished
    PRIMARY KEY (agent, number)
) /* WITHOUT ROWID */;
CREATE INDEX run_passes_open ON run_passes (agent, input) WHERE open;

-- The files that runs started with.
CREATE TABLE run_sources (
    agent  TEXT NOT NULL,
    digest TEXT NOT NULL,
    bundle BYTEA NOT NULL,
    PRIMARY KEY (agent, digest)
);

CREATE TABLE run_events (
    agent   TEXT NOT NULL,
    number  BIGINT NOT NULL,
    source  TEXT NOT NULL,
    payload BYTEA NOT NULL,
    run     TEXT NOT NULL, -- empty until a run takes it
    PRIMARY KEY (agent, number)
) /* WITHOUT ROWID */;
CREATE INDEX run_events_by_run ON run_events (agent, run, number);

-- What runs added to LONG_TERM and KNOWLEDGE.
CREATE TABLE run_memory (
    agent       TEXT NOT NULL,
    number      BIGINT NOT NULL,
    keeper      TEXT NOT NULL, -- the AGENT of the file
    compartment TEXT NOT NULL,
    list        TEXT NOT NULL,
    records     BYTEA NOT NULL,
    secret      BOOLEAN NOT NULL,
    PRIMARY KEY (agent, number)
) /* WITHOUT ROWID */;
