-- One row per scene whose hazard category you corrected.
--   category: The category that replaces the computed one.
CREATE VIEW hazard_corrections AS
-- In a user's macro with a parameter `name` or `value`, DuckDB would take the bare words for that.
SELECT dataset, scene_id, annotations.value AS category FROM annotations WHERE annotations.name = 'hazard_category';
