-- One row per submitted row and key of the dataset that it fits; is_known is false where it fits none.
-- A row may leave out its frame or agent, or give only a question's id, so it may fit several.
WITH keys AS (
    SELECT 'trajectory' AS task, scene_id, frame, side, NULL::VARCHAR AS agent, NULL::VARCHAR AS question_id
    FROM _truths WHERE dataset = $dataset
    UNION ALL
    SELECT DISTINCT task, scene_id, frame, '', agent, NULL FROM intents WHERE dataset = $dataset AND task IN $tasks
    UNION ALL
    SELECT 'crossing', scene_id, frame, '', agent, question_id FROM questions WHERE dataset = $dataset
    UNION ALL
    SELECT 'hazard', scene_id, frame, '', NULL, NULL FROM hazards WHERE dataset = $dataset
),
given AS (
    SELECT
        number, task, variant, scene_id, frame, agent, question_id,
        CASE WHEN variant IN ('left', 'right') THEN variant ELSE '' END AS side,
        question_id IS NULL AND frame IS NOT NULL AND (agent IS NOT NULL OR task <> 'crossing') AS is_complete
    FROM _staged
    WHERE coalesce(mode, 0) = 0
),
fits AS (
    SELECT number, keys.scene_id, keys.frame, keys.agent
    FROM given
    JOIN keys
        ON given.task = keys.task AND given.scene_id = keys.scene_id AND given.frame = keys.frame
        AND given.side = keys.side AND given.agent IS NOT DISTINCT FROM keys.agent
    WHERE is_complete AND keys.question_id IS NULL
    UNION ALL
    SELECT number, keys.scene_id, keys.frame, keys.agent
    FROM given
    JOIN keys
        ON given.task = keys.task AND given.side = keys.side
        AND coalesce(given.question_id, given.scene_id) = coalesce(keys.question_id, keys.scene_id)
    WHERE NOT is_complete
        AND coalesce(given.scene_id = keys.scene_id, true)
        AND (given.question_id IS NOT NULL OR coalesce(given.frame = keys.frame, true))
        AND (given.question_id IS NOT NULL OR coalesce(given.agent = keys.agent, true))
)
SELECT
    number, task, variant, question_id,
    coalesce(fits.scene_id, given.scene_id) AS scene_id,
    coalesce(fits.frame, given.frame) AS frame,
    coalesce(fits.agent, given.agent) AS agent,
    fits.number IS NOT NULL AS is_known
FROM given
LEFT JOIN fits USING (number)
