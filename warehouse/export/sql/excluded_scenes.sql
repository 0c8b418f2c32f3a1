-- One row per chosen scene and entry of $families and $ids that names it.
SELECT number, excluded.*
FROM {scenes}
JOIN datasets USING (dataset)
JOIN (SELECT unnest($families::VARCHAR[]) AS family, unnest($ids) AS scene_id) AS excluded USING (scene_id)
WHERE coalesce(datasets.family = excluded.family, true) AND number IN (SELECT _export_scene FROM {rows})
