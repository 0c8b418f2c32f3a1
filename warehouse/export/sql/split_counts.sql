-- One row per split that has rows.
WITH sizes AS (
    SELECT _export_scene AS number, count(*) AS n FROM _export_rows GROUP BY _export_scene
)
SELECT
    split,
    sum(n)::BIGINT AS "rows",
    count(DISTINCT scene_id) AS scenes,
    count(DISTINCT scene_id) FILTER (is_held_out) AS held_out_scenes
FROM sizes
JOIN _export_assignments USING (number)
GROUP BY split
ORDER BY split;
