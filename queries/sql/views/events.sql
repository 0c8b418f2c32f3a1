-- One row per episode within a scene, however many frames see it. The first three thresholds are in m/s², of either sign.
-- A stop goes from over `moving` to under `standing`, both in m/s, and a start the other way.
--   kind: hard_brake, hard_acceleration, sharp_turn, stop or start.
--   first_frame: The frame at which it begins; between frames, the one that has it ahead or, if none has, in its past.
--   last_frame: Likewise, where it ends.
--   peak: Its greatest deceleration, acceleration or, in a turn, lateral acceleration, in m/s².
CREATE MACRO events(
    hard_brake := 2.5, hard_acceleration := 2.2, sharp_turn := 2.0, standing := 0.3, moving := 1.5
) AS TABLE
WITH moments AS MATERIALIZED (
    FROM _moments
),
measured AS (
    SELECT dataset, scene_id, frame, stretch, place, unnest([
        {kind: 'hard_brake', size: -acceleration, threshold: abs(hard_brake::DOUBLE)},
        {kind: 'hard_acceleration', size: acceleration, threshold: abs(hard_acceleration::DOUBLE)},
        {kind: 'sharp_turn', size: lateral_acceleration, threshold: abs(sharp_turn::DOUBLE)}
    ], recursive := true)
    FROM moments
),
runs AS (
    SELECT *, place - row_number() OVER (PARTITION BY dataset, scene_id, kind ORDER BY place) AS run
    FROM measured
    -- An episode lasts while it stays near the threshold, so that noise does not cut it in two.
    WHERE size >= 0.6 * threshold
),
states AS (
    SELECT *, count(is_moving) OVER (PARTITION BY dataset, scene_id ORDER BY place) AS spell
    FROM (SELECT *, CASE WHEN speed > moving THEN true WHEN speed < standing THEN false END AS is_moving FROM moments)
),
-- Each is a moment that is plainly moving or standing, with the unclear ones after it.
spells AS (
    SELECT
        dataset, scene_id, min(frame) AS first_frame, bool_or(is_moving) AS was_moving,
        max(CASE WHEN was_moving_then THEN -acceleration ELSE acceleration END) AS peak,
        lead(min(frame)) OVER in_time AS last_frame,
        lead(bool_or(is_moving)) OVER in_time AS then_moves
    FROM (SELECT *, bool_or(is_moving) OVER (PARTITION BY dataset, scene_id, spell) AS was_moving_then FROM states)
    GROUP BY dataset, scene_id, stretch, spell
    WINDOW in_time AS (PARTITION BY dataset, scene_id, stretch ORDER BY spell)
)
FROM (
    SELECT dataset, scene_id, kind, min(frame) AS first_frame, max(frame) AS last_frame, max(size) AS peak
    FROM runs
    GROUP BY dataset, scene_id, kind, stretch, run
    HAVING max(size - threshold) >= 0
    UNION ALL
    SELECT dataset, scene_id, CASE WHEN was_moving THEN 'stop' ELSE 'start' END, first_frame, last_frame, peak
    FROM spells
    WHERE was_moving <> then_moves
)
ORDER BY dataset, scene_id, first_frame, kind;
