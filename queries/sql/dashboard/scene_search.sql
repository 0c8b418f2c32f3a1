-- The first scenes whose id holds the text. Routes that SimLingo holds come first: they have more to show.
SELECT scene_id
FROM scenes
WHERE dataset = $dataset AND contains(lower(scene_id), lower($search))
ORDER BY scene_id NOT IN (SELECT scene_id FROM scenes JOIN datasets USING (dataset) WHERE format = 'simlingo'), scene_id
LIMIT $scenes
