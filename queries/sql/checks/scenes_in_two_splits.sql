-- Scenes that are in one split here and in another split elsewhere, such as trained on and held out.
-- level: warning
-- applies: SELECT DISTINCT dataset FROM scenes WHERE split IS NOT NULL AND (SELECT count(*) FROM datasets) > 1
SELECT own.dataset, scene_id, own.split, other.dataset AS other_dataset, other.split AS other_split
FROM scenes AS own
JOIN scenes AS other USING (scene_id)
WHERE own.split <> other.split
