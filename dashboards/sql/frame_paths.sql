-- One row per path of one frame. A lane-change frame takes its past and future from the expert's dataset.
WITH recorded AS (
    FROM trajectories WHERE dataset = $expert_dataset AND scene_id = $scene_id AND frame = $frame
),
paths AS (
    SELECT 1 AS layer, 'past' AS path, past AS points FROM recorded
    UNION ALL BY NAME
    SELECT 2 AS layer, 'future' AS path, future AS points FROM recorded
    UNION ALL BY NAME
    SELECT 3 AS layer, 'constant_velocity' AS path, _constant_velocity(past, future.t) AS points
    FROM recorded
    WHERE dataset = $dataset AND len(past.t) > 1
    UNION ALL BY NAME
    SELECT 4 AS layer, side || ' candidate' AS path, candidates.path AS points
    FROM candidates
    WHERE dataset = $dataset AND scene_id = $scene_id AND frame = $frame
    UNION ALL BY NAME
    SELECT 5 AS layer, model || coalesce(' (' || variant || ')', '') AS path, mode_rank, predictions.path AS points
    FROM predictions
    WHERE dataset = $dataset AND scene_id = $scene_id AND frame = $frame
)
SELECT path, coalesce(mode_rank, 1) AS mode_rank, points.t AS t, points.x AS x, points.y AS y
FROM paths
WHERE len(points.t) > 0
ORDER BY layer, path, mode_rank
