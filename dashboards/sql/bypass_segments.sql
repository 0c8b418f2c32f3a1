-- One row per segment, at its first frame.
SELECT
    dataset, segment, scenario, side, scene_id, min(frame) AS frame,
    count(*) AS frames, count(*) FILTER (answer = 'wait') AS waiting,
    count(*) // $step * $step AS frames_from
FROM bypass_frames
GROUP BY dataset, segment, scenario, side, scene_id
