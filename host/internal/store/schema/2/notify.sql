-- What the notify hook has still to be told.
ALTER TABLE inbox ADD COLUMN untold BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE inbox ADD COLUMN tell_at BIGINT NOT NULL DEFAULT 0; -- when the next attempt is due
ALTER TABLE inbox ADD COLUMN teller TEXT NOT NULL DEFAULT ''; -- the process that is making one
CREATE INDEX inbox_untold ON inbox (agent, state, tell_at, asked) WHERE untold AND state = 'pending';
