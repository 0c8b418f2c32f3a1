-- Each scene's motion as one series in time: a frame gives the moments of its path up to where the next frame's begin.
-- Its past gives those that no earlier frame has seen.
CREATE VIEW _moments AS
WITH steps AS (
    SELECT dataset, scene_id, frame, time_s, frame - lag(frame) OVER (PARTITION BY dataset, scene_id ORDER BY frame) AS step
    FROM frames
),
clocks AS (
    -- Without time_s, frames that follow each other are taken to be as far apart as a path's points.
    SELECT dataset, scene_id, frame, coalesce(time_s, frame / coalesce(usual_step, 1) / coalesce(rate_hz, 1)) AS time_s
    FROM steps
    JOIN (SELECT dataset, mode(step ORDER BY step) AS usual_step FROM steps GROUP BY dataset) USING (dataset)
    JOIN (SELECT dataset, rate_hz FROM datasets) USING (dataset)
),
paths AS (
    SELECT
        dataset, scene_id, frame, time_s,
        list_concat(coalesce(past.t, [0]), future.t) AS ts, list_concat(coalesce(past.x, [0]), future.x) AS xs,
        list_concat(coalesce(past.y, [0]), future.y) AS ys
    FROM trajectories
    JOIN clocks USING (dataset, scene_id, frame)
),
motions AS (
    SELECT dataset, scene_id, frame, time_s, _motions(ts, xs, ys) AS seen FROM paths
),
moments AS (
    SELECT dataset, scene_id, frame, time_s, seen_until_s, next_s, unnest(seen, recursive := true)
    FROM (
        SELECT
            *,
            lag(time_s + seen[-1].t) OVER by_frame AS seen_until_s,
            lead(time_s + list_filter(seen, lambda _m: _m.t > -0.25)[1].t IGNORE NULLS) OVER by_frame AS next_s
        FROM motions
        WHERE len(seen) > 0
        WINDOW by_frame AS (PARTITION BY dataset, scene_id ORDER BY frame)
    )
),
series AS (
    SELECT *, time_s + t - lag(time_s + t) OVER (PARTITION BY dataset, scene_id ORDER BY frame, t) AS pause_s
    FROM moments
    WHERE coalesce(time_s + t < next_s - 0.001, true) AND (t > -0.25 OR coalesce(time_s + t > seen_until_s + 0.001, true))
)
SELECT
    dataset, scene_id, frame, speed, acceleration, abs(yaw_rate) * speed AS lateral_acceleration,
    row_number() OVER in_time AS place,
    -- What no frame sees parts the series.
    count_if(coalesce(pause_s > 2.5, false)) OVER in_time AS stretch
FROM series
WINDOW in_time AS (PARTITION BY dataset, scene_id ORDER BY frame, t);
