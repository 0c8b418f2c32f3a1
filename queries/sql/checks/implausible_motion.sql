-- Paths with a step over 90 m/s, or a change of speed over 30 m/s per second (3 g).
-- level: warning
-- applies: SELECT dataset FROM trajectories UNION SELECT dataset FROM candidates
WITH paths AS (
    SELECT dataset, scene_id, frame, 'past' AS kind, past.t AS t, past.x AS x, past.y AS y FROM trajectories
    UNION ALL
    SELECT dataset, scene_id, frame, 'future', [0] || future.t, [0] || future.x, [0] || future.y FROM trajectories
    UNION ALL
    SELECT dataset, scene_id, frame, side, [0] || path.t, [0] || path.x, [0] || path.y FROM candidates
),
stepped AS (
    SELECT
        dataset, scene_id, frame, kind, t,
        list_transform(
            list_zip(t, x, y, t[2:], x[2:], y[2:], true),
            lambda _p: _distance(_p[5] - _p[2], _p[6] - _p[3]) / (_p[4] - _p[1])
        ) AS speeds_mps
    FROM paths
),
measured AS (
    SELECT
        dataset, scene_id, frame, kind,
        list_max(speeds_mps) AS top_speed_mps,
        -- Over less than 0.1 s, a change of speed is mostly the noise of the positions.
        list_max(list_transform(
            list_zip(speeds_mps, speeds_mps[2:], t, t[3:], true),
            lambda _s: abs(_s[2] - _s[1]) / greatest((_s[4] - _s[3]) / 2, 0.1)
        )) AS top_acceleration_mps2
    FROM stepped
)
FROM measured WHERE top_speed_mps > 90 OR top_acceleration_mps2 > 30
