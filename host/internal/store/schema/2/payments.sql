-- The length of a reference that begins with a zero, 0 for any other, and -1 where that is not known.
-- It tells a decision which spellings of a number it has to look for.
ALTER TABLE treasury_payments ADD COLUMN padded_to BIGINT NOT NULL DEFAULT -1;
CREATE INDEX treasury_payments_padded ON treasury_payments (padded_to) WHERE padded_to <> 0;
