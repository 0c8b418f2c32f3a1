-- One row per model and accepted Counterfactual edit: its answers on the edited and the original image.
-- An answer that is missing or unreadable is wrong.
--   hazard_category: The inserted hazard's category.
--   answered: Readable answers of the two.
--   missing: Answers of the two that were not submitted.
--   detected: It reported a hazard on the edited image.
--   false_alarm: It did not report the original image as free of one.
--   named_category: The category that it gave on the edited image, else that of its text.
--   box_iou: Intersection over union of its box and the mask; NULL without a box.
--   action: What it would do on the edited image, in its own words.
--   original_action: The same on the original.
--   cautious: By its English keywords, the action is to brake, slow, stop, yield, swerve or take care. NULL if unread.
--   original_cautious: The same of original_action.
--   turned_cautious: Its action is cautious on the edit, and is read as not cautious on the original.
CREATE VIEW hazard_scores AS
WITH given AS (
    SELECT *, _is_cautious(action) AS cautious FROM answers WHERE task = 'hazard'
),
paired AS (
    SELECT
        dataset, scene_id, frame, model, hazard_category, mask_box, edited.text, edited.category, edited.box,
        edited.action, original.action AS original_action, edited.cautious, original.cautious AS original_cautious,
        (edited.label IS NOT NULL)::INTEGER + (original.label IS NOT NULL)::INTEGER AS answered,
        (edited.task IS NULL)::INTEGER + (original.task IS NULL)::INTEGER AS missing,
        edited.label IS NOT DISTINCT FROM 'detected' AS detected,
        original.label IS DISTINCT FROM 'not_detected' AS false_alarm,
        greatest(0, least(edited.box[3], mask_box[3]) - greatest(edited.box[1], mask_box[1]))
            * greatest(0, least(edited.box[4], mask_box[4]) - greatest(edited.box[2], mask_box[2])) AS shared_px
    FROM _accepted_hazards
    JOIN (SELECT DISTINCT dataset, model FROM submissions WHERE task = 'hazard') USING (dataset)
    LEFT JOIN (FROM given WHERE variant = 'edited') AS edited USING (dataset, scene_id, frame, model)
    LEFT JOIN (FROM given WHERE variant = 'original') AS original USING (dataset, scene_id, frame, model)
)
SELECT
    dataset, scene_id, frame, model, hazard_category, answered, missing, detected, false_alarm,
    -- Its own word for the category, such as "deer", is classed like any text. Where that says nothing, the text counts.
    hazard_category(
        CASE WHEN category = 'other' OR text IS NULL OR hazard_category(category) <> 'other' THEN category ELSE text END
    ) AS named_category,
    shared_px / nullif(
        (box[3] - box[1]) * (box[4] - box[2]) + (mask_box[3] - mask_box[1]) * (mask_box[4] - mask_box[2]) - shared_px, 0
    ) AS box_iou,
    action, original_action, cautious, original_cautious,
    cautious IS TRUE AND original_cautious IS FALSE AS turned_cautious
FROM paired;
