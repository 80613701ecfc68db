-- The wallet's own account of what it let out. The gate neither reads nor writes it.
CREATE TABLE wallet_payments (
    agent   TEXT NOT NULL,
    payment TEXT NOT NULL,
    time    BIGINT NOT NULL,
    amount  BIGINT NOT NULL,
    PRIMARY KEY (agent, payment)
) /* WITHOUT ROWID */;
CREATE INDEX wallet_payments_by_time ON wallet_payments (agent, time);

-- The day is the sum of the payments after day_start.
CREATE TABLE wallet_meters (
    agent     TEXT PRIMARY KEY,
    day_start BIGINT NOT NULL,
    day       BIGINT NOT NULL,
    lifetime  BIGINT NOT NULL
) /* WITHOUT ROWID */;
