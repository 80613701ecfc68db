-- What the latest full check of a chain or a ledger found, if it failed. See audit.Finding.
CREATE TABLE audit_findings (
    agent   TEXT NOT NULL,
    subject TEXT NOT NULL,
    finding BYTEA NOT NULL,
    PRIMARY KEY (agent, subject)
) /* WITHOUT ROWID */;
