CREATE TABLE sanctions_list (
    only_row BIGINT PRIMARY KEY,
    source   TEXT NOT NULL,
    hash     TEXT NOT NULL,
    entries  BIGINT NOT NULL,
    dated    BIGINT NOT NULL
) /* WITHOUT ROWID */;

CREATE TABLE sanctions_entries (
    folded TEXT PRIMARY KEY
) /* WITHOUT ROWID */;
