-- One row per frame that has an image, with the dataset whose source holds it.
SELECT number, frame, dataset AS holder, image
FROM frames
JOIN {scenes} USING (dataset, scene_id)
WHERE image IS NOT NULL
UNION ALL
SELECT number, frame, lender, image
FROM _lent_frames
JOIN {scenes} USING (dataset, scene_id)
