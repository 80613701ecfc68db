-- The webhooks that `serve` has acknowledged. A row outlasts its body, so that the same delivery is known when it comes again.
-- It holds bodies whole, so it is never exported.
CREATE TABLE deliveries (
    agent    TEXT NOT NULL,
    name     TEXT NOT NULL, -- a hash of what the sender knows it by
    received BIGINT NOT NULL,
    key_hash TEXT NOT NULL,
    body     BYTEA NOT NULL,
    run      TEXT NOT NULL, -- empty while it is queued; from then on the key's hash and the body are
    PRIMARY KEY (agent, name)
);
CREATE INDEX deliveries_queued ON deliveries (agent, received, name, key_hash) WHERE run = '';

-- When `serve` next looks at a parked run. Zero is at once, because something has happened to it.
ALTER TABLE runs ADD COLUMN try_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN setbacks BIGINT NOT NULL DEFAULT 0; -- tries in a row that met an obstacle
CREATE INDEX runs_due ON runs (agent, try_at, id) WHERE status = 'waiting';

-- Where the next reading of an [input] with `since` begins.
CREATE TABLE input_cursors (
    agent    TEXT PRIMARY KEY,
    list     TEXT NOT NULL, -- a hash of the list's address
    position BYTEA NOT NULL
) /* WITHOUT ROWID */;
