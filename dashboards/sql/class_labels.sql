-- One row per label that class_counts counts.
SELECT dataset, scene_id, frame, task, label, agent, annotator FROM intents WHERE label IS NOT NULL
UNION ALL BY NAME
SELECT dataset, scene_id, frame, 'difficulty' AS task, difficulty AS label FROM frames WHERE difficulty IS NOT NULL
UNION ALL BY NAME
SELECT dataset, scene_id, frame, 'hazard' AS task, hazard_category AS label, hazard FROM _accepted_hazards
