-- One row per sliding window of `size` observed frames over a pedestrian's track, every `step` frames.
-- Only full windows count. The key's frame is the window's last, and the vote is the one at that frame.
--   frames: The window's observed frames, which may have gaps.
--   boxes: The pedestrian's [x1, y1, x2, y2] in each of them.
CREATE MACRO psi_windows(size := 90, step := 45) AS TABLE
WITH votes AS (
    FROM intent_votes WHERE task = 'crossing'
),
tracks AS (
    SELECT
        dataset, scene_id, agent,
        list(frame ORDER BY frame) AS track_frames,
        list([x1, y1, x2, y2] ORDER BY frame) AS track_boxes
    FROM votes
    LEFT JOIN (FROM boxes WHERE object_type = 'pedestrian') USING (dataset, scene_id, frame, agent)
    GROUP BY dataset, scene_id, agent
),
starts AS (
    SELECT *, unnest(CASE
        WHEN size >= 1 AND step >= 1 THEN generate_series(1, len(track_frames) - size + 1, step)
        ELSE error('psi_windows needs a size and a step of at least 1.')
    END) AS first_index
    FROM tracks
),
windows AS (
    SELECT
        dataset, scene_id, track_frames[first_index + size - 1] AS frame, agent,
        track_frames[first_index:first_index + size - 1] AS frames,
        track_boxes[first_index:first_index + size - 1] AS boxes
    FROM starts
)
SELECT
    dataset, scene_id, frame, agent, frames[1] AS window_start, frame AS window_end, frames, boxes,
    label, n_annotators, n_labelled, agreement, p_cross
FROM windows
JOIN votes USING (dataset, scene_id, frame, agent);
