-- One row per label that class_counts counts.
CREATE VIEW _statements AS
SELECT dataset, scene_id, frame, task, label FROM intents
UNION ALL
SELECT dataset, scene_id, frame, 'difficulty', difficulty FROM frames WHERE difficulty IS NOT NULL
UNION ALL
SELECT dataset, scene_id, frame, 'hazard', hazard_category FROM _accepted_hazards;
