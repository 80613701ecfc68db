CREATE TABLE owner_keys (
    agent      TEXT PRIMARY KEY,
    public_key TEXT NOT NULL
) /* WITHOUT ROWID */;
