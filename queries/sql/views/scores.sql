-- One row per submitted model, variant and frame of the truth. The horizon is by default each dataset's
-- nominal one, and k keeps the k most probable modes. The errors are NULL unless status is ok.
--   horizon_s: The horizon in seconds.
--   status: ok, missing, too_short, invalid or truth_too_short.
--   k: Modes given.
--   ade: ADE in metres of the most probable mode; without probabilities, the mean over modes.
--   fde: FDE in metres, likewise.
--   min_ade: The smallest ADE of any mode.
--   min_fde: The smallest FDE of any mode, which may be another mode's.
--   missed: min_fde is over 2 m.
--   brier_min_fde: min_fde + (1 - p)^2, with p the share of probability on that mode.
--   collision_rate: From safety_scores; NULL at another horizon or with fewer modes.
--   off_road_rate: Likewise.
CREATE MACRO scores(horizon := NULL, k := NULL) AS TABLE
SELECT
    dataset, scene_id, frame, model, variant, horizon_s, status, scored.k,
    CASE WHEN status = 'ok' THEN ade END AS ade,
    CASE WHEN status = 'ok' THEN fde END AS fde,
    CASE WHEN status = 'ok' THEN min_ade END AS min_ade,
    CASE WHEN status = 'ok' THEN min_fde END AS min_fde,
    CASE WHEN status = 'ok' THEN min_fde > 2 END AS missed,
    CASE WHEN status = 'ok' THEN brier_min_fde END AS brier_min_fde,
    collision_rate,
    off_road_rate
FROM _frame_scores(NULL, horizon, k) AS scored
LEFT JOIN (SELECT * EXCLUDE (variant) FROM safety_scores WHERE status = 'ok') AS safety
    USING (dataset, scene_id, frame, model, horizon_s, status, k);

CREATE VIEW scores AS FROM scores();
