-- One row per candidate, with the start of its bins. The last bin is open; no vehicle, or never, has no bin.
SELECT
    dataset, scene_id, frame, side, lane, selected, speed, tgt_gap, ttc_end,
    CASE WHEN isfinite(tgt_gap) THEN least(floor(tgt_gap / $gap_step) * $gap_step, $last_gap)::DOUBLE END AS gap_from,
    CASE WHEN isfinite(ttc_end) THEN least(floor(ttc_end / $ttc_step) * $ttc_step, $last_ttc)::DOUBLE END AS ttc_from
FROM candidates
WHERE dataset = $dataset AND tgt_gap IS NOT NULL
    AND ($lane IS NULL OR lane = $lane)
    AND ($side IS NULL OR side = $side)
