-- One row per frame with a published class. One on which both sides qualify counts once, as on the card.
SELECT
    dataset, scene_id, frame, coalesce(split, 'none') AS split,
    CASE WHEN waits THEN 'class 2' ELSE 'class 1' END AS class
FROM (
    SELECT dataset, scene_id, frame, bool_and(label = 'wait') AS waits
    FROM intents
    WHERE dataset = $dataset AND task = 'lane_change'
    GROUP BY dataset, scene_id, frame
)
JOIN scenes USING (dataset, scene_id)
