-- Boxes and masks that are inside out, or reach more than a pixel outside their image.
-- level: warning
-- applies: SELECT dataset FROM boxes UNION SELECT dataset FROM hazards WHERE mask_box IS NOT NULL
WITH all_boxes AS (
    SELECT dataset, scene_id, frame, agent, x1, y1, x2, y2, image_width, image_height
    FROM boxes
    JOIN _source_facts USING (dataset)
    UNION ALL
    SELECT
        dataset, scene_id, frame, 'mask', mask_box[1], mask_box[2], mask_box[3], mask_box[4], image_width, image_height
    FROM hazards
)
FROM all_boxes
WHERE x1 > x2 OR y1 > y2 OR x1 < -1 OR y1 < -1 OR x2 > image_width + 1 OR y2 > image_height + 1
