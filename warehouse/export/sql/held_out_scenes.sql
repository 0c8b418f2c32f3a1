-- One row per dataset and source split that holds out scenes which are assigned to one of the splits $names.
SELECT dataset, split, count(*) AS scenes
FROM _export_scenes
WHERE is_held_out_here AND scene_id IN (SELECT scene_id FROM _export_assignments WHERE list_contains($names, split))
GROUP BY dataset, split
ORDER BY dataset, split;
