-- One row per accepted edit, with its category: the user's correction where there is one.
CREATE VIEW _accepted_hazards AS
SELECT
    dataset,
    scene_id,
    frame,
    description AS hazard,
    coalesce(hazard_corrections.category, hazard_category(description)) AS hazard_category,
    mask_box,
    edited_image
FROM hazards
LEFT JOIN hazard_corrections USING (dataset, scene_id)
WHERE edit_status = 'ok';
