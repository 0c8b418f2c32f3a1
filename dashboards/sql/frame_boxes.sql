-- One row per object in one frame.
SELECT agent, object_type, x1, y1, x2, y2
FROM boxes
WHERE dataset = $dataset AND scene_id = $scene_id AND frame = $frame
ORDER BY object_type, agent
