-- One row per model and variant whose output for one frame could not be read.
SELECT DISTINCT ON (model, variant) model, variant, fault, text
FROM predictions
WHERE dataset = $dataset AND scene_id = $scene_id AND frame = $frame AND path IS NULL
ORDER BY model, variant, mode
