-- One row: the values that the sidebar offers for one or two datasets.
SELECT
    (
        SELECT list(DISTINCT split ORDER BY split)
        FROM scenes
        WHERE dataset IN ($dataset, $other_dataset) AND split IS NOT NULL
    ) AS splits,
    (
        SELECT list(DISTINCT difficulty ORDER BY difficulty)
        FROM frames
        WHERE dataset IN ($dataset, $other_dataset) AND difficulty IS NOT NULL
    ) AS difficulties,
    EXISTS (FROM frames WHERE dataset IN ($dataset, $other_dataset) AND objective IS NOT NULL) AS has_objectives
