-- One row per chosen scene and group, with its split. Rows of no known scene share the number 0.
-- A group's draw lies in [0, 1). It goes to the first of $names whose bound is above the draw.
WITH chosen AS (
    SELECT DISTINCT _export_scene AS number, _export_group AS stated_group FROM {rows}
),
grouped AS (
    SELECT
        number, first_number, dataset, scene_id, is_held_out, is_held_out_here,
        split AS source_split,
        CASE WHEN $is_by_scene THEN scene_id ELSE stated_group END AS group_key
    FROM chosen
    LEFT JOIN {scenes} USING (number)
),
drawn AS (
    SELECT *, ('0x' || left(sha256($seed || ':' || group_key), 8))::BIGINT / 4294967296 AS draw
    FROM grouped
)
SELECT
    * EXCLUDE (draw, source_split),
    CASE WHEN $is_by_source THEN source_split
        ELSE ($names::VARCHAR[])[1 + len(list_filter($bounds::DOUBLE[], lambda bound: bound <= draw))]
    END AS split
FROM drawn
