-- How a sample of submitted paths lies against the truth, to recognise the classic mistakes.
WITH sampled AS (
    SELECT scene_id, frame, variant, path
    FROM predictions
    WHERE model = $model AND dataset = $dataset AND variant IS NOT DISTINCT FROM $variant
        AND mode_rank = 1 AND path IS NOT NULL AND hash(scene_id, frame) % $one_in = 0
),
paired AS (
    SELECT path, truth, least(path.t[-1], truth.t[-1]) AS end_s
    FROM sampled
    JOIN _truths USING (scene_id, frame)
    WHERE dataset = $dataset AND truth.t IS NOT NULL AND side = CASE WHEN variant IN ('left', 'right') THEN variant ELSE '' END
),
points AS (
    SELECT
        path.t[1] > truth.t[-1] + 0.001 AS starts_after_truth,
        _distance(path.x[1], path.y[1]) AS first_m,
        _distance(path.x[2], path.y[2]) AS second_m,
        _position_at(truth.t, truth.x, truth.y, path.t[1]) AS true_first,
        _position_at(path.t, path.x, path.y, end_s) AS given,
        _position_at(truth.t, truth.x, truth.y, end_s) AS actual
    FROM paired
),
measured AS (
    SELECT
        *,
        _distance(true_first.x, true_first.y) AS true_first_m,
        _distance(actual.x, actual.y) AS true_reach_m
    FROM points
)
SELECT
    avg(starts_after_truth::INTEGER) AS share_late,
    median(first_m - 3 * true_first_m) AS first_excess_m,
    avg((first_m < 0.1 * true_first_m AND second_m > 0.3 * true_first_m)::INTEGER) FILTER (true_first_m > 0.1) AS share_at_anchor,
    avg(abs(abs(given.x) - abs(actual.x)) + abs(abs(given.y) - abs(actual.y))) AS unswapped_error_m,
    avg(abs(abs(given.y) - abs(actual.x)) + abs(abs(given.x) - abs(actual.y))) AS swapped_error_m,
    avg(abs(given.y - actual.y)) AS lateral_error_m,
    avg(abs(given.y + actual.y)) AS mirrored_error_m,
    median(_distance(given.x, given.y) / true_reach_m) FILTER (true_reach_m > 2) AS reach_ratio
FROM measured
