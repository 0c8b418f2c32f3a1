-- The SimLingo dataset that holds this frame, the first by name, and what it knows of it.
SELECT dataset, image, objective
FROM frames
WHERE dataset IN (SELECT dataset FROM datasets WHERE format = 'simlingo') AND scene_id = $scene_id AND frame = $frame
ORDER BY dataset
LIMIT 1
