-- One row per dataset and split.
SELECT dataset, coalesce(split, 'no split') AS split, count(*) AS scenes
FROM scenes
GROUP BY ALL
ORDER BY dataset, scenes DESC, split
