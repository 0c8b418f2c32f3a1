-- One row per path of a fixed pseudo-random sample. Its keys are drawn first, so that only its paths are read out.
WITH drawn AS (
    SELECT dataset, scene_id, frame FROM kept ORDER BY hash(dataset, scene_id, frame) LIMIT $paths
)
SELECT
    dataset, scene_id, frame, coalesce(difficulty, 'none') AS difficulty, objective,
    coalesce(maneuver(future), 'none') AS maneuver,
    [0.0::DOUBLE] || future.t AS t,
    list_transform([0.0::DOUBLE] || future.x, lambda metres: round(metres, 2)) AS x,
    list_transform([0.0::DOUBLE] || future.y, lambda metres: round(metres, 2)) AS y
FROM (FROM trajectories JOIN drawn USING (dataset, scene_id, frame) LIMIT $paths)
JOIN frames USING (dataset, scene_id, frame)
WHERE frames.dataset IN ($dataset, $other_dataset)
ORDER BY hash(dataset, scene_id, frame)
