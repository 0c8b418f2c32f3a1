-- Scenes that are in one split here and in another split elsewhere, such as trained on and held out.
-- level: warning
-- applies: SELECT DISTINCT dataset FROM scenes WHERE split IS NOT NULL AND (SELECT count(*) FROM datasets) > 1
SELECT own.dataset, own.scene_id, own.split, other_dataset, other.split AS other_split
FROM scenes AS own
JOIN _related_datasets USING (dataset)
JOIN scenes AS other ON other.dataset = other_dataset AND other.scene_id = own.scene_id
WHERE own.split <> other.split
