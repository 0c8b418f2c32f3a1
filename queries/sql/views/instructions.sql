-- One row per lane-change, wait or bypass example, with the path to imitate. Images, and the paths of wait
-- and bypass examples, come from SimLingo's measurements and are NULL until those are ingested.
--   label: lane_left, lane_right or wait.
--   instruction: The card's sentence for the label.
--   path: The candidate's for class 1, else the expert's future where all its 2.5 s are there.
--   route: The candidate's shifted route, for class 1.
--   image: The frame's image, relative to the source of image_dataset.
--   image_dataset: The SimLingo dataset that holds the frame.
CREATE VIEW instructions AS
WITH examples AS (
    SELECT
        dataset, scene_id, frame, task, label,
        CASE WHEN task = 'lane_change' AND label <> 'wait' THEN replace(label, 'lane_', '') END AS side
    FROM intents
    WHERE task IN ('lane_change', 'bypass')
),
holders AS (
    SELECT dataset, scene_id, frame, lender AS image_dataset, image FROM _lent_frames
),
expert AS (
    SELECT dataset AS image_dataset, scene_id, frame, future
    FROM trajectories
    WHERE future.t[-1] >= 2.5
)
SELECT
    dataset, scene_id, frame, task, label,
    CASE label
        WHEN 'lane_left' THEN 'Change lane to the left.'
        WHEN 'lane_right' THEN 'Change lane to the right.'
        ELSE 'Wait for a gap before changing lanes.'
    END AS instruction,
    CASE WHEN side IS NULL THEN expert.future
        ELSE chosen.path::STRUCT(t DOUBLE[], x DOUBLE[], y DOUBLE[], heading DOUBLE[])
    END AS path,
    chosen.route,
    image,
    image_dataset
FROM examples
LEFT JOIN (FROM candidates WHERE selected) AS chosen USING (dataset, scene_id, frame, side)
LEFT JOIN holders USING (dataset, scene_id, frame)
LEFT JOIN expert USING (image_dataset, scene_id, frame);
