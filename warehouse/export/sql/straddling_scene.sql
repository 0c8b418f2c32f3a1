-- The first scene whose rows, in any dataset, belong to more than one group, and how many such scenes there are.
WITH memberships AS (
    SELECT DISTINCT scene_id, CASE WHEN $is_by_source THEN split ELSE group_key END AS membership
    FROM _export_assignments
)
SELECT scene_id, [min(membership), max(membership)] AS groups, count(*) OVER () AS scenes
FROM memberships
GROUP BY scene_id
HAVING count(*) > 1
ORDER BY scene_id
LIMIT 1;
