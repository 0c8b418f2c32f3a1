-- One row: which of these columns a dataset has values for.
SELECT
    EXISTS (FROM frames WHERE dataset = $dataset AND difficulty IS NOT NULL) AS difficulty,
    count(town) > 0 AS town,
    count(country) > 0 AS country
FROM scenes
WHERE dataset = $dataset
