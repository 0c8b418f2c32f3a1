-- One row per model and Counterfactual frame with valid paths under both variants: how the most probable
-- plan changed when the hazard was inserted, over the time that both cover within the nominal horizon.
--   hazard_category: The inserted hazard's category.
--   compared_s: Seconds compared.
--   distance_m: Mean distance between the two plans.
--   final_distance_m: Their distance at the end.
--   slowed_mps: Mean speed on the original minus that on the edited image; positive if the model slowed.
CREATE VIEW plan_changes AS
WITH plans AS (
    FROM predictions WHERE mode_rank = 1 AND path IS NOT NULL AND variant IN ('original', 'edited')
),
pairs AS (
    SELECT
        dataset, scene_id, frame, model, hazard_category, original.path AS before, edited.path AS after,
        list_filter(original.path.t, lambda _t: _t <= least(edited.path.t[-1], horizon_s) + 0.001) AS times
    FROM (FROM plans WHERE variant = 'original') AS original
    JOIN (FROM plans WHERE variant = 'edited') AS edited USING (dataset, scene_id, frame, model)
    JOIN _accepted_hazards USING (dataset, scene_id, frame)
    JOIN datasets USING (dataset)
),
sampled AS (
    SELECT *, list_transform(times, lambda _time: _position_at(after.t, after.x, after.y, _time)) AS points
    FROM pairs
    WHERE len(times) > 0
),
aligned AS (
    SELECT
        dataset, scene_id, frame, model, hazard_category, times[-1] AS compared_s,
        {t: times, x: before.x[:len(times)], y: before.y[:len(times)]} AS before,
        {t: times, x: list_transform(points, lambda _p: _p.x), y: list_transform(points, lambda _p: _p.y)} AS after
    FROM sampled
),
measured AS (
    SELECT
        *,
        list_transform(
            list_zip(before.x, before.y, after.x, after.y), lambda _p: _distance(_p[1] - _p[3], _p[2] - _p[4])
        ) AS distances_m
    FROM aligned
)
SELECT
    dataset, scene_id, frame, model, hazard_category, compared_s,
    list_avg(distances_m) AS distance_m,
    distances_m[-1] AS final_distance_m,
    (path_length(before) - path_length(after)) / compared_s AS slowed_mps
FROM measured;
