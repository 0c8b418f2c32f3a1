-- One row per model, over all selected frames and for each hazard category.
SELECT
    dataset, model, coalesce(hazard_category, 'all') AS hazard_category,
    count(*) AS pairs,
    avg(distance_m) AS distance_m,
    avg(final_distance_m) AS final_distance_m,
    avg(slowed_mps) AS slowed_mps,
    avg((slowed_mps > 0.5)::INTEGER) AS share_slowed
FROM plan_changes
SEMI JOIN _selected_frames USING (scene_id, frame)
WHERE dataset = $dataset
GROUP BY GROUPING SETS ((dataset, model), (dataset, model, plan_changes.hazard_category))
ORDER BY model, plan_changes.hazard_category NULLS FIRST
