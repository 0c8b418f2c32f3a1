-- One row per path that a model can be scored against: a frame's future, or a side's candidate.
-- Where the dataset says that only selected candidates are the truth, the others take predictions that are not scored.
CREATE VIEW _truths AS
SELECT dataset, scene_id, frame, '' AS side, past, {t: future.t, x: future.x, y: future.y} AS truth, true AS is_scored
FROM trajectories
UNION ALL
SELECT dataset, scene_id, frame, side, NULL, {t: path.t, x: path.x, y: path.y}, truth_if IS NULL OR selected
FROM candidates
LEFT JOIN (SELECT dataset, truth_if FROM _tasks WHERE task = 'trajectory') USING (dataset);
