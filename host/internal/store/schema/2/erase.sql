-- Format 2 of the chain, in which outside text can be erased.
ALTER TABLE audit_records ADD COLUMN format BIGINT NOT NULL DEFAULT 1;
ALTER TABLE audit_records ADD COLUMN erased_by BIGINT NOT NULL DEFAULT 0; -- the record of its erasure
ALTER TABLE audit_records ADD COLUMN outside BYTEA; -- the salt and the places of its outside text, or the digest that they leave

-- Large pieces of outside text, each stored once under its SHA-256, which is never exported.
CREATE TABLE audit_pieces (
    agent TEXT NOT NULL,
    name  BYTEA NOT NULL,
    piece BYTEA NOT NULL,
    PRIMARY KEY (agent, name)
);
ALTER TABLE audit_withheld ADD COLUMN piece BYTEA; -- the name of a large value

-- An erased entry holds keyed digests in place of its party and its reference.
ALTER TABLE treasury_ledger ADD COLUMN erased BOOLEAN NOT NULL DEFAULT FALSE;

-- What the digests that stand for erased keys and fingerprints are keyed with. Never exported.
CREATE TABLE run_erasure_secrets (
    agent  TEXT NOT NULL,
    secret TEXT NOT NULL,
    PRIMARY KEY (agent, secret)
) /* WITHOUT ROWID */;

-- Where a run stood until another took its place, so that erasing a record finds all its runs.
ALTER TABLE runs ADD COLUMN former_slot TEXT NOT NULL DEFAULT '';
