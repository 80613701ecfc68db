-- What a builtin has asked the owner for, and the layers that the approval signed.
CREATE TABLE lineage_proposals (
    agent     TEXT NOT NULL,
    run       TEXT NOT NULL,
    tool      TEXT NOT NULL,
    subject   TEXT NOT NULL,
    builtin   TEXT NOT NULL,
    serial    BIGINT NOT NULL,
    child     TEXT NOT NULL,
    endowment BIGINT NOT NULL,
    sealed    BYTEA NOT NULL,
    done_by   TEXT NOT NULL,
    PRIMARY KEY (agent, run, tool, subject)
) /* WITHOUT ROWID */;

-- What is pledged to each child and not yet paid.
CREATE TABLE lineage_pledges (
    agent TEXT NOT NULL,
    child TEXT NOT NULL,
    owed  BIGINT NOT NULL,
    PRIMARY KEY (agent, child)
) /* WITHOUT ROWID */;
