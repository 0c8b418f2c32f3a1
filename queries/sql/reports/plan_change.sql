-- Given rows of plan_changes with their split as `plans`: one row per model and split, over all of them and for
-- each hazard category.
SELECT
    dataset, model, split, coalesce(hazard_category, 'all') AS hazard_category,
    count(*) AS pairs,
    avg(distance_m) AS distance_m,
    avg(final_distance_m) AS final_distance_m,
    avg(slowed_mps) AS slowed_mps,
    avg((slowed_mps > 0.5)::INTEGER) AS share_slowed
FROM plans
GROUP BY GROUPING SETS ((dataset, model, split), (dataset, model, split, plans.hazard_category))
ORDER BY model, split, plans.hazard_category NULLS FIRST
