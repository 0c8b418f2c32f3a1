-- One row per mode predicted for one frame, with its errors at the dataset's nominal horizon.
WITH truths AS (
    SELECT side, is_scored, CASE WHEN is_scored THEN truth END AS truth
    FROM _truths
    WHERE dataset = $dataset AND scene_id = $scene_id AND frame = $frame
)
SELECT
    model, variant, mode_rank, probability,
    ade(path, truth, $horizon_s) AS ade_m,
    fde(path, truth, $horizon_s) AS fde_m,
    CASE
        WHEN path IS NULL THEN 'invalid'
        WHEN NOT is_scored THEN 'its candidate is not the truth'
        WHEN ade_m IS NULL THEN 'too short to score'
    END AS fault
FROM predictions
LEFT JOIN truths ON truths.side = CASE WHEN variant IN ('left', 'right') THEN variant ELSE '' END
WHERE predictions.dataset = $dataset AND predictions.scene_id = $scene_id AND predictions.frame = $frame
ORDER BY model, variant, mode_rank
