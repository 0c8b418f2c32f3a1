-- One frame's row of samples.
SELECT * EXCLUDE (past, future) FROM samples WHERE dataset = $dataset AND scene_id = $scene_id AND frame = $frame
