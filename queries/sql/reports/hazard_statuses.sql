-- How many accepted edits have a readable answer under one variant, in a snapshot with one model.
SELECT CASE WHEN task IS NULL THEN 'missing' WHEN label IS NULL THEN 'unreadable' ELSE 'ok' END AS status, count(*) AS n
FROM hazards
LEFT JOIN (FROM answers WHERE task = 'hazard' AND variant = $variant) USING (dataset, scene_id, frame)
WHERE dataset = $dataset AND edit_status = 'ok'
GROUP BY status
