-- Gives majority_class its answer, the one that is right most often on the selected items of each slice,
-- and marks all answers.
WITH right_answers AS (
    SELECT
        board, slice,
        unnest(CASE WHEN expected = 'either_side' THEN ['lane_left', 'lane_right'] ELSE [expected] END) AS label
    FROM _selected
    WHERE model = 'majority_class' AND expected IS NOT NULL
),
majorities AS (
    SELECT board, slice, label
    FROM right_answers
    GROUP BY board, slice, label
    QUALIFY row_number() OVER (PARTITION BY board, slice ORDER BY count(*) DESC, label) = 1
),
completed AS (
    SELECT _selected.* REPLACE (CASE WHEN model = 'majority_class' THEN majorities.label ELSE answer END AS answer)
    FROM _selected
    LEFT JOIN majorities
        ON _selected.board IS NOT DISTINCT FROM majorities.board AND _selected.slice IS NOT DISTINCT FROM majorities.slice
)
SELECT
    *,
    coalesce(answer = expected OR (expected = 'either_side' AND answer <> 'wait'), false)::INTEGER::DOUBLE AS value
FROM completed
