-- Given `items` and their frames as `described`: each item once for every column that describes its frame.
SELECT items.*, by_column, by_value
FROM items
JOIN (UNPIVOT described ON COLUMNS(* EXCLUDE (scene_id, frame)) INTO NAME by_column VALUE by_value)
    USING (scene_id, frame)
