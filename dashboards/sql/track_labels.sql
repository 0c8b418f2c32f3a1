-- One row per frame and annotator of one track.
SELECT frame, annotator, annotator_order, coalesce(label, 'not labelled') AS label, is_key_frame, reason
FROM intents
WHERE dataset = $dataset AND scene_id = $scene_id AND agent = $agent AND task = $task
