-- The processes that are running an agent, and what each said when it was killed.
CREATE TABLE kill_watchers (
    agent      TEXT NOT NULL,
    id         TEXT NOT NULL,
    holder     TEXT NOT NULL,
    process    TEXT NOT NULL,
    since      BIGINT NOT NULL,
    confirmed  BOOLEAN NOT NULL,
    unrecalled BYTEA NOT NULL,
    PRIMARY KEY (agent, id)
) /* WITHOUT ROWID */;
