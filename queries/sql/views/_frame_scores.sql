-- One row per model, variant and frame of the truth, over the `_k` most probable modes.
-- A frame that the model failed has the figures of the constant-velocity baseline.
CREATE MACRO _frame_scores(_dataset, _horizon, _k) AS TABLE
WITH kept_modes AS (
    -- Without headings, since the join holds whole rows in memory.
    SELECT * REPLACE ({t: path.t, x: path.x, y: path.y} AS path)
    FROM predictions
    WHERE (_dataset IS NULL OR dataset = _dataset) AND (_k IS NULL OR mode_rank <= _k)
),
judged AS (
    SELECT
        trials.*, mode_rank, probability, path,
        CASE
            WHEN is_truth_too_short THEN 'truth_too_short'
            WHEN mode_rank IS NULL THEN 'missing'
            WHEN path.t IS NULL THEN 'invalid'
            WHEN path.t[-1] < horizon_s - 0.001 THEN 'too_short'
            ELSE 'ok'
        END AS status
    FROM _trials('_trajectory_runs', _dataset, _horizon) AS trials
    LEFT JOIN kept_modes
        ON trials.dataset = kept_modes.dataset AND trials.scene_id = kept_modes.scene_id
        AND trials.frame = kept_modes.frame AND trials.model = kept_modes.model
        AND trials.variant IS NOT DISTINCT FROM kept_modes.variant
),
measured AS (
    SELECT
        dataset, scene_id, frame, model, variant, horizon_s, status, mode_rank, probability,
        CASE WHEN status = 'ok' THEN _errors(path, truth, horizon_s)
            ELSE list_transform(
                list_filter(list_zip(truth.t, truth.x, truth.y), lambda _p: _p[1] <= horizon_s + 0.001),
                lambda _p: _distance(_p[1] * velocity.x - _p[2], _p[1] * velocity.y - _p[3])
            )
        END AS errors_m
    FROM judged
),
by_mode AS NOT MATERIALIZED (
    SELECT * EXCLUDE (errors_m), list_avg(errors_m) AS ade, errors_m[-1] AS fde FROM measured
),
by_frame AS (
    SELECT
        dataset, scene_id, frame, model, variant, horizon_s,
        -- One failed mode fails the frame.
        coalesce(min(status) FILTER (status <> 'ok'), 'ok') AS status,
        count(mode_rank) AS k,
        min(ade) FILTER (status <> 'ok') AS failed_ade,
        min(fde) FILTER (status <> 'ok') AS failed_fde,
        avg(ade) FILTER (probability IS NULL OR mode_rank = 1) AS ade,
        avg(fde) FILTER (probability IS NULL OR mode_rank = 1) AS fde,
        min(ade) AS min_ade,
        min(fde) AS min_fde,
        -- Of modes that end equally near, the more probable counts.
        -min({fde: fde, less: -probability}).less / sum(probability) AS best_probability
    FROM by_mode
    WHERE _k IS DISTINCT FROM 1
    GROUP BY dataset, scene_id, frame, model, variant, horizon_s
    -- With one mode there is nothing to group, which saves a third of the time.
    UNION ALL BY NAME
    SELECT
        dataset, scene_id, frame, model, variant, horizon_s, status, coalesce(mode_rank, 0) AS k,
        ade, fde, ade AS min_ade, fde AS min_fde,
        CASE WHEN status <> 'ok' OR probability IS NOT NULL THEN 1 END AS best_probability
    FROM by_mode
    WHERE _k = 1
)
SELECT
    dataset, scene_id, frame, model, variant, horizon_s, status, k,
    coalesce(failed_ade, ade) AS ade,
    coalesce(failed_fde, fde) AS fde,
    coalesce(failed_ade, min_ade) AS min_ade,
    coalesce(failed_fde, min_fde) AS min_fde,
    coalesce(failed_fde, min_fde + (1 - best_probability) * (1 - best_probability)) AS brier_min_fde
FROM by_frame;
