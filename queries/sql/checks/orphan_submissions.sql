-- Submitted frames that the dataset no longer has, as after a smaller copy replaced it. They are not scored.
-- level: warning
-- applies: SELECT DISTINCT dataset FROM models
WITH submitted AS (
    SELECT dataset, scene_id, frame, model FROM predictions WHERE mode = 0
    UNION ALL
    SELECT dataset, scene_id, frame, model FROM answers
)
SELECT DISTINCT * FROM submitted ANTI JOIN frames USING (dataset, scene_id, frame)
