-- One row per accepted edit. Its box is in percent of the image if $is_relative, else in pixels.
WITH scaled AS (
    SELECT
        *,
        CASE WHEN $is_relative THEN 100 / image_width ELSE 1 END AS per_px_across,
        CASE WHEN $is_relative THEN 100 / image_height ELSE 1 END AS per_px_down
    FROM hazards
    JOIN (SELECT dataset, scene_id, frame, hazard_category FROM _accepted_hazards) USING (dataset, scene_id, frame)
    WHERE dataset = $dataset
)
SELECT
    dataset, scene_id, frame, description, hazard_category AS category, hazard_type(description) AS type,
    mask_box[1] * per_px_across AS x0, mask_box[2] * per_px_down AS y0,
    mask_box[3] * per_px_across AS x1, mask_box[4] * per_px_down AS y1,
    floor(sqrt(abs((x1 - x0) * (y1 - y0))) / $step) * $step AS size_from
FROM scaled
WHERE ($category IS NULL OR hazard_category = $category) AND contains(lower(coalesce(description, '')), lower($search))
