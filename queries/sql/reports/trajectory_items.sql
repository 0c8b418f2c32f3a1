-- One row per model, variant and frame, in the form that every task's items share.
SELECT
    model, variant AS board, scene_id, frame, '' AS item,
    CASE WHEN status = 'truth_too_short' THEN 'no_truth' ELSE status END AS status,
    ade AS value, fde, k, min_ade, min_fde, brier_min_fde
FROM _scored_frames
