-- The rows of _frame_scores for the two baselines.
CREATE MACRO _baseline_scores(_dataset, _horizon) AS TABLE
WITH extrapolated AS (
    SELECT
        *,
        CASE WHEN model = 'constant_velocity' THEN _constant_velocity(past, truth.t)
            ELSE _constant_turn_rate(past, truth.t)
        END AS path
    FROM _trials('_baseline_runs', _dataset, _horizon)
),
measured AS (
    SELECT *, _errors(path, truth, horizon_s) AS errors_m FROM extrapolated
)
SELECT
    dataset, scene_id, frame, model, variant, horizon_s,
    CASE WHEN is_truth_too_short THEN 'truth_too_short' ELSE 'ok' END AS status,
    1 AS k,
    list_avg(errors_m) AS ade,
    errors_m[-1] AS fde,
    list_avg(errors_m) AS min_ade,
    errors_m[-1] AS min_fde,
    NULL::DOUBLE AS brier_min_fde
FROM measured;
