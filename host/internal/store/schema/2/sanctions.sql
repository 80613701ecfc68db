-- Why a match on this key alone is no proof, such as 'a vessel'. It is empty for a listed party's own name.
ALTER TABLE sanctions_entries ADD COLUMN doubt TEXT NOT NULL DEFAULT '';

-- A comment after a name used to be a part of it. The inner RTRIM cuts a key back to its last number sign.
INSERT INTO sanctions_entries (folded)
SELECT DISTINCT bare FROM (
    SELECT RTRIM(RTRIM(folded, REPLACE(folded, '#', '')), '#') AS bare FROM sanctions_entries WHERE folded LIKE '%#%'
) AS stripped
WHERE bare <> '' AND NOT EXISTS (SELECT 1 FROM sanctions_entries WHERE folded = bare);

-- Keys used to keep their punctuation. These are the signs that OFAC's names hold.
INSERT INTO sanctions_entries (folded)
SELECT DISTINCT bare FROM (
    SELECT REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(REPLACE(folded,
        '.', ''), ',', ''), '-', ''), '''', ''), '"', ''), '&', ''), '/', ''), '(', ''), ')', '') AS bare
    FROM sanctions_entries
) AS stripped
WHERE bare <> '' AND NOT EXISTS (SELECT 1 FROM sanctions_entries WHERE folded = bare);
