-- The index by which runs are searched and counted. It is derived from the chain, and is made anew if search_progress is emptied.
-- No run writes it. It holds outside text but no secret, and is never exported.

-- How far the index has read.
CREATE TABLE search_progress (
    agent    TEXT PRIMARY KEY,
    revision BIGINT NOT NULL, -- rises with every change
    number   BIGINT NOT NULL, -- of the last record
    hash     BYTEA NOT NULL,
    state    TEXT NOT NULL -- the agent's, at that time
) /* WITHOUT ROWID */;

-- Each set of outcomes, tools and rules that some runs share.
CREATE TABLE search_classes (
    agent  TEXT NOT NULL,
    number BIGINT NOT NULL,
    runs   BIGINT NOT NULL,
    traits BYTEA NOT NULL,
    PRIMARY KEY (agent, number)
) /* WITHOUT ROWID */;

-- A block holds the runs from one id up to the next block's.
CREATE TABLE search_blocks (
    agent TEXT NOT NULL,
    start TEXT NOT NULL,
    runs  BYTEA NOT NULL, -- the id and the class of each
    grams BYTEA NOT NULL, -- a Bloom filter of the texts
    texts BYTEA NOT NULL,
    PRIMARY KEY (agent, start)
);

-- The blocks that hold a run of each class.
CREATE TABLE search_postings (
    agent TEXT NOT NULL,
    class BIGINT NOT NULL,
    start TEXT NOT NULL,
    total BIGINT NOT NULL, -- the runs of the class in this block and in all before it
    PRIMARY KEY (agent, class, start)
) /* WITHOUT ROWID */;
