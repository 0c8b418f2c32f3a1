-- One row per kept frame that has a future path.
SELECT
    dataset, scene_id, frame, split, coalesce(difficulty, 'none') AS difficulty, objective,
    coalesce(maneuver, 'none') AS maneuver, speed, future
FROM kept_samples
WHERE future IS NOT NULL
