-- The calls to a guard that the same call, sent again, must not start anew. A row goes once its answer has been delivered.
-- It holds results whole, so it is never exported.
CREATE TABLE guard_calls (
    agent    TEXT NOT NULL,
    digest   TEXT NOT NULL, -- of the tool and its arguments
    run      TEXT NOT NULL,
    state    TEXT NOT NULL,
    ticket   BIGINT NOT NULL, -- how often the call has been sent
    holder   TEXT NOT NULL, -- the process that owes the latest sender an answer, if one does
    read_at  BIGINT NOT NULL, -- when the reply came, if it went out before it was stored
    expires  BIGINT NOT NULL,
    reply    BYTEA NOT NULL,
    PRIMARY KEY (agent, digest, run)
);

-- The tools of a guard whose latest calls have failed, as JSON.
CREATE TABLE guard_breakers (
    agent TEXT PRIMARY KEY,
    tools BYTEA NOT NULL
) /* WITHOUT ROWID */;
