-- One row per labelled track.
SELECT scene_id, list(DISTINCT agent ORDER BY agent) AS agents
FROM intents
WHERE dataset = $dataset AND task = $task
GROUP BY scene_id
ORDER BY scene_id
