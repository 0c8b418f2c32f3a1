-- One row per point of a trajectory.
--   kind: past or future.
--   t: Seconds from the frame.
--   x: Metres forward of the ego vehicle at the frame.
--   y: Metres to its left.
--   heading: Radians counter-clockwise from forward; NULL where unknown.
CREATE VIEW waypoints AS
WITH paths AS (
    SELECT dataset, scene_id, frame, 'past' AS kind, past AS path FROM trajectories
    UNION ALL
    SELECT dataset, scene_id, frame, 'future' AS kind, future AS path FROM trajectories
)
SELECT
    dataset,
    scene_id,
    frame,
    kind,
    unnest(path.t) AS t,
    unnest(path.x) AS x,
    unnest(path.y) AS y,
    unnest(path.heading) AS heading
FROM paths;
