-- One row per candidate and rule of class 1 that it breaks.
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
)
SELECT
    dataset, scene_id, frame, side, lane,
    unnest(broken) AS rule,
    CASE WHEN len(broken) = 1 THEN 'this rule alone' ELSE 'with other rules' END AS rejected_by
FROM checked
