-- One row per task, agent and annotator of one frame: the label there, and the last reason given up to then.
SELECT
    task, agent, annotator,
    coalesce(any_value(label) FILTER (frame = $frame), 'not labelled') AS label,
    max(frame) FILTER (is_key_frame AND trim(reason) <> '') AS reason_from_frame,
    arg_max(reason, frame) FILTER (trim(reason) <> '') AS reason
FROM intents
WHERE dataset = $dataset AND scene_id = $scene_id AND frame <= $frame
GROUP BY task, agent, annotator
HAVING max(frame) = $frame
ORDER BY task, agent, min(annotator_order), annotator
