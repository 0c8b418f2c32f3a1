-- One row per annotator and run of frames with one label. A key frame, or a gap in the track, starts a new run.
WITH marked AS (
    SELECT
        *,
        coalesce(is_key_frame, false) OR (frame - 1, label) IS DISTINCT FROM lag((frame, label)) OVER in_time AS starts
    FROM track_labels
    WINDOW in_time AS (PARTITION BY annotator ORDER BY frame)
),
numbered AS (
    SELECT *, count_if(starts) OVER (PARTITION BY annotator ORDER BY frame) AS run FROM marked
)
SELECT annotator, label, min(frame) AS first_frame, max(frame) AS last_frame, arg_min(reason, frame) AS reason
FROM numbered
GROUP BY annotator, run, label
ORDER BY min(annotator_order), annotator, first_frame
