-- PostgreSQL's locks and flags, by id in lower case. SQLite locks the whole database and keeps flags in files.
CREATE TABLE store_locks (
    id       TEXT PRIMARY KEY,
    stamp    BIGINT NOT NULL,
    previous BIGINT NOT NULL
) /* WITHOUT ROWID */;

CREATE TABLE store_flags (
    id   TEXT PRIMARY KEY,
    word TEXT NOT NULL
) /* WITHOUT ROWID */;

-- PostgreSQL's heartbeats. SQLite's processes hold a lock on a file.
CREATE TABLE store_presence (
    id    TEXT PRIMARY KEY,
    until BIGINT NOT NULL
) /* WITHOUT ROWID */;
