-- One row per model and variant, from one frame's scored items.
SELECT model, board AS variant, * EXCLUDE (model, board, horizon_s, scene_id, frame, item, split, slice)
FROM selected
WHERE $variant IS NULL OR board IS NULL OR board = $variant
ORDER BY list_position($models, model), board
