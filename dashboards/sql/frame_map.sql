-- One row per element of a scene's map, in the world frame.
SELECT kind, x, y FROM map_elements WHERE dataset = $dataset AND scene_id = $scene_id
