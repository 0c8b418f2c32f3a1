-- One frame's rows of a table.
SELECT * EXCLUDE (dataset, scene_id, frame)
FROM query_table($table)
WHERE dataset = $dataset AND scene_id = $scene_id AND frame = $frame
ORDER BY ALL
