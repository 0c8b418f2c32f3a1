-- One row per frame that has an image, with the dataset whose source holds it.
-- The lane-change labels have no images of their own: the first SimLingo dataset by name lends them.
CREATE OR REPLACE TEMP VIEW _export_images AS
WITH pictured AS (
    SELECT dataset, scene_id, frame, image, format
    FROM frames
    JOIN datasets USING (dataset)
    WHERE image IS NOT NULL
),
lent AS (
    SELECT scene_id, frame, min(dataset) AS holder, arg_min(image, dataset) AS image
    FROM pictured
    WHERE format = 'simlingo'
    GROUP BY scene_id, frame
)
SELECT number, frame, dataset AS holder, image
FROM pictured
JOIN _export_scenes USING (dataset, scene_id)
WHERE format <> 'dreamer'
UNION ALL
SELECT number, frame, holder, image
FROM lent
JOIN _export_scenes USING (scene_id)
WHERE dataset IN (SELECT dataset FROM datasets WHERE format = 'dreamer');
