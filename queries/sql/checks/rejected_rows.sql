-- Input that --skip-bad left out.
-- level: partial
-- applies: SELECT dataset FROM datasets
FROM rejects
