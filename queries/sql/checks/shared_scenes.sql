-- Scenes that another dataset holds too, so that results on the two are not independent. If the two only number
-- their scenes alike, ingest each with a --family of its own.
-- level: warning
-- applies: SELECT dataset FROM datasets WHERE (SELECT count(*) FROM datasets) > 1
WITH pairs AS (
    SELECT dataset, other_dataset FROM _related_datasets WHERE dataset <> other_dataset AND NOT is_lender
    EXCEPT
    SELECT other_dataset, dataset FROM _related_datasets WHERE is_lender
)
SELECT own.dataset, own.scene_id, other_dataset
FROM scenes AS own
JOIN pairs USING (dataset)
JOIN scenes AS other ON other.dataset = other_dataset AND other.scene_id = own.scene_id
