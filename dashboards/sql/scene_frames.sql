-- One row per frame of one scene.
SELECT frame FROM frames WHERE dataset = $dataset AND scene_id = $scene_id ORDER BY frame
