-- Each agent's signed stack, with the bytes of its layers, as JSON.
CREATE TABLE layers_stacks (
    agent  TEXT PRIMARY KEY,
    sealed BYTEA NOT NULL
) /* WITHOUT ROWID */;
