-- An error text that is withheld only in case it repeats a secret.
ALTER TABLE audit_withheld ADD COLUMN precaution BOOLEAN NOT NULL DEFAULT FALSE;
