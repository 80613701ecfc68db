CREATE TABLE agents (
    agent  TEXT PRIMARY KEY,
    file   TEXT NOT NULL,
    parent TEXT NOT NULL,
    born   BIGINT NOT NULL,
    state  TEXT NOT NULL,
    ended  BIGINT NOT NULL,
    reason TEXT NOT NULL
) /* WITHOUT ROWID */;
CREATE UNIQUE INDEX agents_by_folded_id ON agents (lower(agent));
CREATE INDEX agents_by_parent ON agents (parent);

-- Every file that an agent was ever run from.
CREATE TABLE agent_files (
    file  TEXT NOT NULL,
    agent TEXT NOT NULL,
    PRIMARY KEY (file, agent)
) /* WITHOUT ROWID */;
