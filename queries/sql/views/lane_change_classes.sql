-- One row per frame that gets a class under the given thresholds, which are those of lane_change_checks.
-- The defaults are the card's. An error where the check fields were not ingested.
--   class: 1 for a lane change, 2 for waiting for a gap.
--   left_ok: The left candidate is class 1.
--   right_ok: The right candidate is class 1.
--   wait_crash: The frame is class 2, and some candidate collides in the target lane.
CREATE MACRO lane_change_classes(
    min_width := 2.5, min_ttc := 2, min_disp := 5, min_gap := 2, min_gap_time := 0.5,
    min_shift := 0.8, max_shift := 1.2, max_track_err := 0.5, oncoming_time := 2, oncoming_margin := 10,
    target_lane_offset := 1.5
) AS TABLE
WITH by_frame AS (
    SELECT
        dataset, scene_id, frame,
        bool_or(qualifies AND side = 'left') AS left_ok,
        bool_or(qualifies AND side = 'right') AS right_ok,
        bool_or(usable) AS has_usable_lane,
        bool_and((blocked OR NOT usable) AND (no_crash OR in_target)) AS may_wait,
        bool_or(in_target) AS crashes_in_target
    FROM lane_change_checks(
        min_width := min_width, min_ttc := min_ttc, min_disp := min_disp, min_gap := min_gap,
        min_gap_time := min_gap_time, min_shift := min_shift, max_shift := max_shift,
        max_track_err := max_track_err, oncoming_time := oncoming_time, oncoming_margin := oncoming_margin,
        target_lane_offset := target_lane_offset
    )
    GROUP BY dataset, scene_id, frame
)
SELECT
    dataset, scene_id, frame,
    CASE WHEN left_ok OR right_ok THEN 1 ELSE 2 END AS class,
    left_ok,
    right_ok,
    crashes_in_target AND NOT (left_ok OR right_ok) AS wait_crash
FROM by_frame
WHERE left_ok OR right_ok OR (has_usable_lane AND may_wait);
