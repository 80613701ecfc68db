-- How long each forebear's chain was when an agent last copied its calls.
CREATE TABLE tally_inherited (
    agent    TEXT NOT NULL,
    forebear TEXT NOT NULL,
    records  BIGINT NOT NULL,
    PRIMARY KEY (agent, forebear)
) /* WITHOUT ROWID */;
