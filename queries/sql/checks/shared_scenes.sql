-- Scenes that another dataset holds too, so that results on the two are not independent.
-- dreamer_lc_v2 labels SimLingo's routes by design.
-- level: warning
-- applies: SELECT dataset FROM datasets WHERE (SELECT count(*) FROM datasets) > 1
WITH held AS (
    SELECT dataset, scene_id, format FROM scenes JOIN datasets USING (dataset)
)
SELECT own.dataset, scene_id, other.dataset AS other_dataset
FROM held AS own
JOIN held AS other USING (scene_id)
WHERE own.dataset <> other.dataset AND list_sort([own.format, other.format]) <> ['dreamer', 'simlingo']
