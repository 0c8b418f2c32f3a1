-- Each pair once for every standard way to slice its frame.
WITH described AS (
    SELECT
        scene_id, frame, difficulty, maneuver, hazard_category, split, town,
        CASE WHEN speed < 2 THEN 'under 2 m/s' WHEN speed < 8 THEN '2 to 8 m/s' WHEN speed < 15 THEN '8 to 15 m/s'
            WHEN speed >= 15 THEN '15 m/s and over'
        END AS speed
    FROM samples
    WHERE dataset = $dataset
),
sliced AS (
    UNPIVOT described ON difficulty, maneuver, hazard_category, split, town, speed INTO NAME by_column VALUE by_value
)
SELECT _pairs.* EXCLUDE (slice), by_column, by_value
FROM _pairs
JOIN sliced USING (scene_id, frame)
WINDOW of_column AS (PARTITION BY board, by_column)
-- A column with one value slices nothing.
QUALIFY min(by_value) OVER of_column <> max(by_value) OVER of_column
