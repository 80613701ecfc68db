-- An error text that is withheld only in case it repeats a secret.
ALTER TABLE audit_withheld ADD COLUMN precaution BOOLEAN NOT NULL DEFAULT FALSE;
-- Says whether an agent has any secret, however many precautions it has.
CREATE INDEX audit_withheld_secrets ON audit_withheld (agent) WHERE NOT precaution;
