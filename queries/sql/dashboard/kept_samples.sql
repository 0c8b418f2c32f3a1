-- One row per frame that the filter keeps.
FROM samples
WHERE dataset = $dataset
    AND ($split IS NULL OR split = $split)
    AND ($difficulty IS NULL OR difficulty = $difficulty)
    AND ($maneuver IS NULL OR maneuver = $maneuver)
    AND ($search = '' OR contains(lower(objective), lower($search)))
