-- What a checkpoint says of an agent's pauses and of its owner. See audit.Marks.
ALTER TABLE audit_standing ADD COLUMN last_pause BIGINT NOT NULL DEFAULT 0;
ALTER TABLE audit_standing ADD COLUMN last_resume BIGINT NOT NULL DEFAULT 0;
ALTER TABLE audit_standing ADD COLUMN last_rotation BIGINT NOT NULL DEFAULT 0;
ALTER TABLE audit_standing ADD COLUMN new_owner TEXT NOT NULL DEFAULT '';
