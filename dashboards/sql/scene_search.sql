-- The first scenes whose id holds the text. Those that a lender holds come first: they have more to show.
SELECT scene_id
FROM scenes
WHERE dataset = $dataset AND contains(lower(scene_id), lower($search))
ORDER BY scene_id NOT IN (SELECT scene_id FROM scenes WHERE list_contains($lenders, dataset)), scene_id
LIMIT $scenes
