-- The first scenes whose id holds the text.
SELECT scene_id
FROM scenes
WHERE dataset = $dataset AND contains(lower(scene_id), lower($search))
ORDER BY scene_id
LIMIT $scenes
