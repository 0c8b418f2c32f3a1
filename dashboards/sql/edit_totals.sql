-- One row: how many edits there are, how many failed, and whether the size of every accepted image is known.
SELECT
    count(*) AS edits,
    count(*) FILTER (edit_status IS DISTINCT FROM 'ok') AS failed,
    count(*) FILTER (edit_status = 'ok' AND image_width IS NULL) = 0 AS has_sizes
FROM hazards
WHERE dataset = $dataset
