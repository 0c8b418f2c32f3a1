-- LLaVA answers that differ from their annotator's filled intent at the window's last frame.
-- An annotator who has not labelled the frame yet may stand as not_sure.
-- level: warning
-- applies: SELECT dataset FROM questions INTERSECT SELECT dataset FROM intents WHERE task = 'crossing'
WITH stated AS (
    FROM intents WHERE task = 'crossing'
),
-- The questions cover every video, and a partial copy has the annotations of some.
comparable AS (
    FROM questions SEMI JOIN stated USING (dataset, scene_id)
)
SELECT asked.dataset, asked.scene_id, asked.frame, question_id, asked.label AS answer, min(stated.label) AS filled
FROM comparable AS asked
LEFT JOIN stated
    ON asked.dataset = stated.dataset AND asked.scene_id = stated.scene_id AND asked.frame = stated.frame
    AND asked.agent = stated.agent
    AND coalesce(
        asked.annotator IN (stated.annotator, 'annotator_' || stated.annotator, 'annotator_' || annotator_order), true
    )
GROUP BY ALL
HAVING NOT bool_or(stated.task IS NOT NULL AND coalesce(stated.label, 'not_sure') = asked.label)
