-- Within a split, every class weighs the same in all, and the mean weight is 1.
UPDATE {rows} AS weighed SET weight = weights.weight
FROM (
    SELECT
        row_id,
        count(*) OVER (PARTITION BY split) / count(DISTINCT stratum) OVER (PARTITION BY split)
            / count(*) OVER (PARTITION BY split, stratum) AS weight
    FROM {strata}
) AS weights
WHERE weighed.rowid = weights.row_id
