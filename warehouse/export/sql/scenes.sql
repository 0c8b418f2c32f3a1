-- One row per dataset and scene, numbered from 1. A scene that one dataset holds out is held out in all of them.
CREATE OR REPLACE TEMP TABLE _export_scenes AS
WITH judged AS (
    SELECT
        *,
        coalesce(split NOT IN ('train', 'parking_lane') OR (split = 'parking_lane' AND town = 'Town13'), false)
            AS is_held_out_here
    FROM scenes
)
SELECT
    *,
    (row_number() OVER (ORDER BY dataset, scene_id))::INTEGER AS number,
    bool_or(is_held_out_here) OVER (PARTITION BY scene_id) AS is_held_out
FROM judged;
