-- One row per dataset and scene, numbered from 1. A scene that one dataset holds out is held out in all that share it.
-- They also share its first_number.
WITH numbered AS (
    SELECT *, (row_number() OVER (ORDER BY dataset, scene_id))::INTEGER AS number FROM _scene_roles
),
shared AS (
    SELECT related.dataset, scene_id, bool_or(is_held_out_here) AS is_held_out, min(number) AS first_number
    FROM numbered
    JOIN _related_datasets AS related ON related.other_dataset = numbered.dataset
    GROUP BY ALL
)
FROM numbered JOIN shared USING (dataset, scene_id)
