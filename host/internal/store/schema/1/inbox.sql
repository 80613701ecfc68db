-- What waits for a human. It holds arguments whole, so it is never exported.
CREATE TABLE inbox (
    agent    TEXT NOT NULL,
    id       TEXT NOT NULL,
    run      TEXT NOT NULL,
    kind     TEXT NOT NULL,
    state    TEXT NOT NULL,
    asked    BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    subject  TEXT NOT NULL,
    matter   BYTEA NOT NULL,
    answer   BYTEA NOT NULL,
    PRIMARY KEY (agent, id)
);
CREATE INDEX inbox_by_run ON inbox (agent, run, subject);
CREATE INDEX inbox_by_state ON inbox (agent, state, kind, asked);
