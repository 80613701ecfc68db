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

-- An agent's account on a chain. Income has been read up to read_block.
CREATE TABLE wallet_accounts (
    agent      TEXT PRIMARY KEY,
    address    BYTEA NOT NULL,
    sealed_key BYTEA NOT NULL,
    read_block BIGINT NOT NULL,
    read_hash  BYTEA NOT NULL
) /* WITHOUT ROWID */;

-- Every transaction that was ever signed. It is written before it is sent, and a nonce is signed once.
CREATE TABLE wallet_transfers (
    agent   TEXT NOT NULL,
    nonce   BIGINT NOT NULL,
    payment TEXT NOT NULL,
    id      BYTEA NOT NULL,
    raw     BYTEA NOT NULL,
    payee   BYTEA NOT NULL,
    amount  BIGINT NOT NULL,
    state   TEXT NOT NULL,
    booked  BOOLEAN NOT NULL,
    gas_wei BIGINT NOT NULL,
    PRIMARY KEY (agent, nonce)
) /* WITHOUT ROWID */;
CREATE INDEX wallet_transfers_by_payment ON wallet_transfers (agent, payment, nonce);
CREATE INDEX wallet_transfers_by_state ON wallet_transfers (agent, state, nonce);
