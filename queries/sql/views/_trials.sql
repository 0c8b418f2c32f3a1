-- One row per run (a model, dataset and variant in the relation `_runs`) and frame of its truth.
-- An edit that failed has no image to show a model, so it is no trial of the edited variant.
CREATE MACRO _trials(_runs, _dataset, _horizon) AS TABLE
WITH runs AS (
    SELECT
        model, dataset, variant,
        CASE WHEN variant IN ('left', 'right') THEN variant ELSE '' END AS side,
        coalesce(_horizon::DOUBLE, datasets.horizon_s) AS horizon_s
    FROM query_table(_runs)
    JOIN datasets USING (dataset)
    WHERE _dataset IS NULL OR dataset = _dataset
)
SELECT
    dataset, scene_id, frame, model, variant, horizon_s, past, truth, _velocity(past) AS velocity,
    coalesce(truth.t[-1] < horizon_s - 0.001 OR truth.t[1] > horizon_s + 0.001, true) AS is_truth_too_short
FROM _truths
JOIN runs USING (dataset, side)
ANTI JOIN (SELECT dataset, scene_id, frame, 'edited' AS variant FROM hazards WHERE edit_status <> 'ok')
    USING (dataset, scene_id, frame, variant)
WHERE is_scored AND (_dataset IS NULL OR dataset = _dataset);
