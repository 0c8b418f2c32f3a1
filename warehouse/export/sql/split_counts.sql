-- One row per split that has rows.
SELECT
    split,
    sum(n)::BIGINT AS "rows",
    count(DISTINCT first_number) AS scenes,
    count(DISTINCT first_number) FILTER (is_held_out) AS held_out_scenes
FROM {sizes}
GROUP BY split
