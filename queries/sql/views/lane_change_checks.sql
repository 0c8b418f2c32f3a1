-- One row per candidate, with one boolean per rule of the dreamer_lc_v2 card. Thresholds are in metres,
-- except min_ttc, min_gap_time and oncoming_time (seconds) and min_shift and max_shift (lane widths).
--   usable: The lane is at least min_width wide.
--   no_crash: No collision within the horizon.
--   moves: The ego travels at least min_disp.
--   shift_ok: It ends min_shift to max_shift lane widths from the original route.
--   tracks_route: It stays within max_track_err of the shifted route.
--   none_alongside: No vehicle is beside it in the target lane at t = 0.
--   gap_ok: The gap is at least min_gap, and min_gap_time of travel.
--   ttc_ok: The time to collision at the end is at least min_ttc.
--   junction_clear: No junction within the travel; for an oncoming lane, plus oncoming_time of travel and oncoming_margin.
--   qualifies: All of the above: class 1.
--   in_target: It collides at least target_lane_offset towards the target lane.
--   blocked: It moves, and target-lane traffic is in the way.
CREATE MACRO lane_change_checks(
    min_width := 2.5, min_ttc := 2, min_disp := 5, min_gap := 2, min_gap_time := 0.5,
    min_shift := 0.8, max_shift := 1.2, max_track_err := 0.5, oncoming_time := 2, oncoming_margin := 10,
    target_lane_offset := 1.5
) AS TABLE
WITH checked AS (
    FROM candidates
    -- A copy without candidates gets a blank one, so that it fails below like one without check fields.
    UNION ALL BY NAME
    SELECT dataset FROM datasets JOIN _tasks USING (dataset) WHERE task = 'lane_change' AND candidates = 0
),
-- The fields are FLOAT, and so are the thresholds: as a DOUBLE, a stored 3.3 is under 3.3.
rules AS (
    SELECT
        dataset, scene_id, frame, side, lane, selected,
        width >= min_width::FLOAT AS usable,
        NOT crash AS no_crash,
        disp >= min_disp::FLOAT AS moves,
        coalesce((lat_end_route / width)::FLOAT BETWEEN min_shift::FLOAT AND max_shift::FLOAT, false) AS shift_ok,
        track_err_max <= max_track_err::FLOAT AS tracks_route,
        NOT alongside_t0 AS none_alongside,
        tgt_gap >= greatest(min_gap::DOUBLE, min_gap_time * speed::DOUBLE)::FLOAT AS gap_ok,
        ttc_end >= min_ttc::FLOAT AS ttc_ok,
        dist_junction::DOUBLE > disp::DOUBLE
            + CASE WHEN lane = 'oncoming' THEN oncoming_time * speed::DOUBLE + oncoming_margin ELSE 0 END
            AS junction_clear,
        crash AND coalesce(lat_at_crash >= target_lane_offset::FLOAT, false) AS in_target
    FROM checked
    WHERE CASE WHEN crash IS NOT NULL THEN true ELSE error(
        'Dataset ' || dataset || ' has no check fields. Ingest it with lane_change_v2.npz, which holds them.'
    ) END
)
SELECT
    *,
    usable AND no_crash AND moves AND shift_ok AND tracks_route AND none_alongside AND gap_ok AND ttc_ok
        AND junction_clear AS qualifies,
    moves AND (NOT none_alongside OR NOT gap_ok OR NOT ttc_ok OR in_target) AS blocked
FROM rules;
