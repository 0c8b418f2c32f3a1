-- One row per frame of an expert bypass, with its answer.
SELECT dataset, scene_id, frame, segment, scenario, side, visible, label AS answer
FROM bypasses
JOIN (FROM intents WHERE task = 'bypass' AND dataset = $dataset) USING (dataset, scene_id, frame)
