-- One row per frame with a future path that the filter keeps. speed is the source's own, else from the past.
SELECT
    dataset, scene_id, frame, split, coalesce(difficulty, 'none') AS difficulty, objective,
    coalesce(maneuver(future), 'none') AS maneuver,
    coalesce(frames.speed, speed(past)) AS speed,
    future
FROM trajectories
JOIN frames USING (dataset, scene_id, frame)
JOIN scenes USING (dataset, scene_id)
WHERE dataset IN ($dataset, $other_dataset) AND future IS NOT NULL
    AND ($split IS NULL OR split = $split)
    AND ($difficulty IS NULL OR difficulty = $difficulty)
    AND ($maneuver IS NULL OR maneuver(future) = $maneuver)
    AND ($search = '' OR contains(lower(objective), lower($search)))
