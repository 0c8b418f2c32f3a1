-- One row per model and pair of images. A model that never gives text, or a box, has no figure for it.
SELECT
    model, NULL::VARCHAR AS board, scene_id, frame, '' AS item,
    CASE WHEN answered = 2 THEN 'ok' WHEN missing > 0 THEN 'missing' ELSE 'unreadable' END AS status,
    (detected AND NOT false_alarm)::INTEGER::DOUBLE AS value,
    hazard_category, answered, missing, detected, false_alarm,
    CASE WHEN count(named_category) OVER of_model > 0
        THEN detected AND named_category IS NOT DISTINCT FROM hazard_category
    END AS is_category_right,
    CASE WHEN count(box_iou) OVER of_model > 0 THEN CASE WHEN detected THEN coalesce(box_iou, 0) ELSE 0 END END AS box_iou
FROM _scored_frames
WINDOW of_model AS (PARTITION BY model)
