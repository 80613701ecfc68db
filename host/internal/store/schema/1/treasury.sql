-- The caps, budgets and wallet that an agent is held to, as JSON.
CREATE TABLE treasury_terms (
    agent TEXT PRIMARY KEY,
    terms BYTEA NOT NULL
) /* WITHOUT ROWID */;

-- Only ever appended to. Every other treasury table below can be rebuilt from it.
CREATE TABLE treasury_ledger (
    agent        TEXT NOT NULL,
    number       BIGINT NOT NULL,
    time         BIGINT NOT NULL,
    kind         TEXT NOT NULL,
    from_account TEXT NOT NULL,
    to_account   TEXT NOT NULL,
    amount       BIGINT NOT NULL,
    party        TEXT NOT NULL,
    reference    TEXT NOT NULL,
    strategy     TEXT NOT NULL,
    tool         TEXT NOT NULL,
    payment      TEXT NOT NULL,
    secret       BOOLEAN NOT NULL,
    PRIMARY KEY (agent, number)
) /* WITHOUT ROWID */;

CREATE TABLE treasury_totals (
    agent  TEXT PRIMARY KEY,
    totals BYTEA NOT NULL
) /* WITHOUT ROWID */;

-- Payments that are reserved or settled. A whole lineage draws its keys from one space.
CREATE TABLE treasury_payments (
    payment     TEXT PRIMARY KEY,
    agent       TEXT NOT NULL,
    reservation BIGINT NOT NULL,
    settled     BOOLEAN NOT NULL
) /* WITHOUT ROWID */;

CREATE TABLE treasury_payees (
    agent    TEXT NOT NULL,
    payee    TEXT NOT NULL,
    reserved BIGINT NOT NULL,
    settled  BIGINT NOT NULL,
    PRIMARY KEY (agent, payee)
) /* WITHOUT ROWID */;

-- How much had left before each moment at which more did, so that any window is one subtraction.
-- The empty payee stands for all of them. A payee's rows go once they are a day old.
CREATE TABLE treasury_outflow (
    agent   TEXT NOT NULL,
    payee   TEXT NOT NULL,
    time    BIGINT NOT NULL,
    earlier BIGINT NOT NULL,
    PRIMARY KEY (agent, payee, time)
) /* WITHOUT ROWID */;

-- The payments that no later one has equalled, so that the first in any window is its largest.
CREATE TABLE treasury_peaks (
    agent  TEXT NOT NULL,
    amount BIGINT NOT NULL,
    time   BIGINT NOT NULL,
    PRIMARY KEY (agent, amount)
) /* WITHOUT ROWID */;
CREATE INDEX treasury_peaks_by_time ON treasury_peaks (agent, time, amount DESC);

-- An amount of 0 is a receipt that a strategy has claimed and that has not come in yet.
CREATE TABLE treasury_receipts (
    agent    TEXT NOT NULL,
    receipt  TEXT NOT NULL,
    amount   BIGINT NOT NULL,
    strategy TEXT NOT NULL,
    PRIMARY KEY (agent, receipt)
) /* WITHOUT ROWID */;
