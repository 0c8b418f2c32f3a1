-- One row per dataset, split, task and class. Tasks are those of intents, and difficulty and hazard.
-- As a macro it counts the labels that any named relation holds: FROM class_counts('my_subset').
--   task: The task of intents, or difficulty or hazard.
--   label: The class. Rows that have no label yet are not counted.
--   n: Statements of it: one per annotator and agent.
--   frames: Distinct frames that have it.
CREATE MACRO class_counts(relation) AS TABLE
WITH statements AS (
    SELECT
        dataset, scene_id, frame, split,
        unnest([task, 'difficulty', 'hazard']) AS task,
        unnest([label, difficulty, category]) AS label
    FROM _labelled_rows(relation)
    -- Fails on a relation with none of these columns, which would otherwise count as empty.
    WHERE EXISTS (SELECT COLUMNS('^(label|difficulty|description|hazard|hazard_category)$') FROM query_table(relation))
),
by_scene AS (
    SELECT dataset, scene_id, split, task, label, count(*) AS n, count(DISTINCT frame) AS frames
    FROM statements
    WHERE label IS NOT NULL
    GROUP BY dataset, scene_id, split, task, label
)
SELECT
    dataset, coalesce(by_scene.split, scenes.split) AS split, task, label,
    sum(n)::BIGINT AS n, sum(frames)::BIGINT AS frames
FROM by_scene
LEFT JOIN scenes USING (dataset, scene_id)
GROUP BY dataset, coalesce(by_scene.split, scenes.split), task, label
ORDER BY dataset, split, task, label;

CREATE VIEW class_counts AS FROM class_counts('_statements');
