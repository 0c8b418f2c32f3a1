-- One row per frame that has a class as published, or under these thresholds.
WITH recounted AS (
    FROM lane_change_classes(
        min_width := $min_width, min_ttc := $min_ttc, min_disp := $min_disp, min_gap := $min_gap,
        min_gap_time := $min_gap_time, min_shift := $min_shift, max_shift := $max_shift,
        max_track_err := $max_track_err, oncoming_time := $oncoming_time, oncoming_margin := $oncoming_margin,
        target_lane_offset := $target_lane_offset
    )
    WHERE dataset = $dataset
)
SELECT
    dataset, scene_id, frame,
    coalesce(published_classes.class, 'no class') AS published,
    coalesce('class ' || recounted.class, 'no class') AS recounted
FROM published_classes
FULL JOIN recounted USING (dataset, scene_id, frame)
