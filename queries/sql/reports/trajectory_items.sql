-- Given rows of _frame_scores as `scored`: the same, in the form that every task's items share.
SELECT
    model, variant AS board, horizon_s, scene_id, frame,
    CASE WHEN status = 'truth_too_short' THEN 'no_truth' ELSE status END AS status,
    k, ade, fde, min_ade, min_fde, (min_fde > 2)::DOUBLE AS miss_rate, brier_min_fde, '' AS item
FROM scored
