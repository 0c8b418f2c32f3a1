-- A relation's rows under one set of names, whether it looks like intents, hazards, frames or samples.
-- Columns that it lacks are NULL.
CREATE MACRO _labelled_rows(_relation) AS TABLE
WITH padded AS (
    SELECT
        NULL::VARCHAR AS dataset, NULL::VARCHAR AS scene_id, NULL::BIGINT AS frame, NULL::VARCHAR AS split,
        NULL::VARCHAR AS task, NULL::VARCHAR AS label, NULL::VARCHAR AS difficulty, NULL::VARCHAR AS edit_status,
        NULL::VARCHAR AS description, NULL::VARCHAR AS hazard, NULL::VARCHAR AS hazard_category
    WHERE false
    UNION ALL BY NAME
    SELECT COLUMNS(
        '^(dataset|scene_id|frame|split|task|label|difficulty|edit_status|description|hazard|hazard_category)$'
    )
    FROM query_table(_relation)
)
SELECT
    dataset, scene_id, frame, split, task, label, difficulty,
    CASE WHEN coalesce(edit_status, 'ok') = 'ok' AND coalesce(hazard_category, hazard, description) IS NOT NULL
        THEN coalesce(hazard_category, hazard_corrections.category, hazard_category(coalesce(hazard, description)))
    END AS category
FROM padded
LEFT JOIN hazard_corrections USING (dataset, scene_id);
