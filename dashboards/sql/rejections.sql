-- One row per candidate and rule of class 1 that it breaks, with the value that broke it.
WITH checked AS (
    SELECT
        dataset, scene_id, frame, side, lane,
        list_where(
            [
                'lane too narrow', 'collision', 'moves too little', 'shift out of range', 'tracking error',
                'vehicle alongside', 'gap too small', 'time to collision', 'junction too near'
            ],
            [
                usable IS NOT true, no_crash IS NOT true, moves IS NOT true, shift_ok IS NOT true,
                tracks_route IS NOT true, none_alongside IS NOT true, gap_ok IS NOT true, ttc_ok IS NOT true,
                junction_clear IS NOT true
            ]
        ) AS broken
    FROM lane_change_checks(
        min_width := $min_width, min_ttc := $min_ttc, min_disp := $min_disp, min_gap := $min_gap,
        min_gap_time := $min_gap_time, min_shift := $min_shift, max_shift := $max_shift,
        max_track_err := $max_track_err, oncoming_time := $oncoming_time, oncoming_margin := $oncoming_margin,
        target_lane_offset := $target_lane_offset
    )
    WHERE dataset = $dataset
),
rejected AS (
    SELECT
        dataset, scene_id, frame, side, lane,
        unnest(broken) AS rule,
        CASE WHEN len(broken) = 1 THEN 'this rule alone' ELSE 'with other rules' END AS rejected_by
    FROM checked
)
SELECT
    rejected.*,
    CASE rule WHEN 'lane too narrow' THEN width END AS width_m,
    CASE rule WHEN 'collision' THEN lat_at_crash END AS offset_at_collision_m,
    CASE WHEN rule IN ('moves too little', 'junction too near') THEN disp END AS travel_m,
    CASE rule WHEN 'shift out of range' THEN lat_end_route / width END AS shift_lane_widths,
    CASE rule WHEN 'tracking error' THEN track_err_max END AS tracking_error_m,
    CASE WHEN rule IN ('vehicle alongside', 'gap too small') THEN tgt_gap END AS gap_m,
    CASE rule WHEN 'time to collision' THEN ttc_end END AS time_to_collision_s,
    CASE rule WHEN 'junction too near' THEN dist_junction END AS to_junction_m,
    CASE WHEN rule IN ('gap too small', 'junction too near') THEN speed END AS speed_mps
FROM rejected
JOIN candidates USING (dataset, scene_id, frame, side)
