-- Frames where lane_change_classes(), our reading of the card's rules, differs from the published labels.
-- level: warning
-- applies: SELECT DISTINCT dataset FROM candidates WHERE crash IS NOT NULL AND selected IS NOT NULL
WITH published AS (
    SELECT
        dataset, scene_id, frame,
        bool_or(label = 'lane_left') AS left_ok,
        bool_or(label = 'lane_right') AS right_ok,
        bool_or(label = 'wait') AS waits,
        coalesce(bool_or((extra ->> 'wait_crash')::BOOLEAN), false) AS wait_crash
    FROM intents
    WHERE task = 'lane_change' AND dataset = $dataset
    GROUP BY dataset, scene_id, frame
),
compared AS (
    SELECT
        dataset, scene_id, frame,
        {left_ok: p.left_ok, right_ok: p.right_ok, waits: p.waits, wait_crash: p.wait_crash} AS published,
        {left_ok: r.left_ok, right_ok: r.right_ok, waits: r.class = 2, wait_crash: r.wait_crash} AS recomputed
    FROM published AS p
    FULL JOIN (FROM lane_change_classes() WHERE dataset = $dataset) AS r USING (dataset, scene_id, frame)
)
FROM compared WHERE published IS DISTINCT FROM recomputed
