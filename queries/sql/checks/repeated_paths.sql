-- Frames for training whose future, to the centimetre, is that of a held-out frame of another scene: a copy under a
-- new id. Paths that stand still or cruise straight are left out, since those repeat by themselves.
-- level: warning
-- applies: SELECT DISTINCT dataset FROM trajectories WHERE (SELECT bool_or(is_held_out_here) FROM _scene_roles)
WITH marked AS MATERIALIZED (
    SELECT
        dataset, scene_id, frame, is_held_out_here,
        hash(list_transform(future.x || future.y, lambda _m: TRY_CAST(_m * 100 AS BIGINT))) AS mark
    FROM trajectories
    JOIN _scene_roles USING (dataset, scene_id)
    WHERE len(future.t) >= 3 AND _distance(future.x[-1], future.y[-1]) >= 2 AND list_bool_or(list_transform(
        list_zip(future.t, future.x, future.y),
        -- How far each point lies from where a steady drive to the same end would be.
        lambda _p: _distance(
            _p[2] - future.x[-1] * _p[1] / future.t[-1], _p[3] - future.y[-1] * _p[1] / future.t[-1]
        ) > 0.1
    ))
),
-- Two frames of each path are enough to find one of another scene, so the join cannot multiply.
held_out AS (
    SELECT mark, min({scene_id: scene_id, dataset: dataset, frame: frame}) AS one,
        max({scene_id: scene_id, dataset: dataset, frame: frame}) AS another
    FROM marked
    WHERE is_held_out_here
    GROUP BY mark
)
SELECT dataset, scene_id, frame, twin.dataset AS held_out_dataset, twin.scene_id AS held_out_scene_id,
    twin.frame AS held_out_frame
FROM (
    SELECT *, CASE
        WHEN one.scene_id <> scene_id OR NOT _is_related THEN one WHEN another.scene_id <> scene_id THEN another
    END AS twin
    FROM (
        SELECT *, (dataset, one.dataset) IN (SELECT (dataset, other_dataset) FROM _related_datasets) AS _is_related
        FROM marked
        JOIN held_out USING (mark)
        WHERE NOT is_held_out_here
    )
)
WHERE twin IS NOT NULL
