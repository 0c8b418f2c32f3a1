-- The scored items of the kept frames, as the leaderboard selects them.
SELECT $dataset AS dataset, *
FROM scored
JOIN sliced USING (scene_id, frame)
WHERE $models IS NULL OR list_contains($models, model)
QUALIFY NOT $common OR bool_and(status IN ('ok', 'no_truth')) OVER (PARTITION BY board, scene_id, frame, item)
