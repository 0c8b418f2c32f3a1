-- One row per dataset and source split that holds out scenes which would go to one of the splits $names.
-- With $is_by_source, a scene that its own dataset holds out stays where that dataset put it.
SELECT
    holder.dataset,
    holder.split,
    count(DISTINCT holder.scene_id) AS scenes,
    list(DISTINCT assigned.split) AS destinations,
    min(assigned.dataset) FILTER (assigned.dataset <> holder.dataset) AS namesake
FROM {assignments} AS assigned
JOIN _related_datasets USING (dataset)
JOIN {scenes} AS holder ON holder.dataset = other_dataset AND holder.scene_id = assigned.scene_id
WHERE holder.is_held_out_here
    AND list_contains($names, assigned.split)
    AND NOT ($is_by_source AND assigned.is_held_out_here)
GROUP BY ALL
ORDER BY ALL
