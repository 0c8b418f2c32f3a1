-- One row per edit on one page of the gallery, with both images.
SELECT dataset, scene_id, frame, edits.description, category, type, mask_box, image, edited_image
FROM edits
JOIN hazards USING (dataset, scene_id, frame)
JOIN frames USING (dataset, scene_id, frame)
WHERE frames.dataset = $dataset
ORDER BY scene_id, frame
LIMIT $pairs OFFSET $skipped
