-- One row per dataset that labels another's frames, and frame that it can borrow. The first lender by name speaks.
CREATE VIEW _lent_frames AS
SELECT related.dataset, scene_id, frame, min(other_dataset) AS lender, arg_min(image, other_dataset) AS image
FROM _related_datasets AS related
JOIN frames ON frames.dataset = related.other_dataset
WHERE is_lender
GROUP BY related.dataset, scene_id, frame;
