-- The definition of each MCP tool that a guard offers, as it was first seen or as the owner has since accepted it.
CREATE TABLE guard_pins (
    agent      TEXT NOT NULL,
    server     TEXT NOT NULL,
    tool       TEXT NOT NULL, -- by the server's name for it
    hash       TEXT NOT NULL,
    definition BYTEA NOT NULL,
    PRIMARY KEY (agent, server, tool)
);
