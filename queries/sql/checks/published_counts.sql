-- Counts that differ from the dataset's card, as in a partial download. Synthetic data is not held to them.
-- level: partial
-- applies: SELECT DISTINCT dataset FROM _published_counts JOIN datasets USING (dataset) WHERE NOT synthetic
WITH classed AS (
    SELECT DISTINCT dataset, scene_id, frame, split, CASE WHEN label = 'wait' THEN 2 ELSE 1 END AS class
    FROM intents
    JOIN scenes USING (dataset, scene_id)
    WHERE task = 'lane_change'
),
counted AS (
    SELECT dataset, 'scenes' AS measure, count(*) AS found FROM scenes GROUP BY ALL
    UNION ALL SELECT dataset, 'scenes not eval', count_if(split IS DISTINCT FROM 'eval') FROM scenes GROUP BY ALL
    UNION ALL SELECT dataset, 'scenes ' || split, count(*) FROM scenes GROUP BY ALL
    UNION ALL SELECT dataset, 'objectives', count(DISTINCT objective) FROM frames GROUP BY ALL
    UNION ALL SELECT dataset, 'frames', count(*) FROM frames GROUP BY ALL
    UNION ALL SELECT dataset, 'frames ' || difficulty, count(*) FROM frames GROUP BY ALL
    UNION ALL SELECT dataset, 'frames with a status', count(source_status) FROM frames GROUP BY ALL
    UNION ALL SELECT dataset, 'candidates', count(*) FROM candidates GROUP BY ALL
    UNION ALL SELECT dataset, 'class 1 candidates', count(*) FILTER (selected) FROM candidates GROUP BY ALL
    UNION ALL SELECT dataset, 'class 2 frames', count_if(class = 2) FROM classed GROUP BY ALL
    UNION ALL SELECT dataset, 'class ' || class || ' frames ' || split, count(*) FROM classed GROUP BY ALL
    UNION ALL SELECT dataset, 'bypass segments', count(DISTINCT segment) FROM bypasses GROUP BY ALL
    UNION ALL SELECT dataset, 'bypass frames', count(*) FROM bypasses GROUP BY ALL
)
SELECT dataset, measure, published, coalesce(found, 0)::BIGINT AS found
FROM _published_counts
LEFT JOIN counted USING (dataset, measure)
WHERE published <> coalesce(found, 0)
