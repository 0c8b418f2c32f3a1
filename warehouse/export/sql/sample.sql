-- Deletes the rows beyond their stratum's quota. Equal draws come only from equal rows.
DELETE FROM {rows} WHERE rowid IN (
    WITH quotas AS (
        SELECT unnest($splits) AS split, unnest($strata) AS stratum, unnest($quotas) AS quota
    )
    SELECT row_id
    FROM {strata}
    JOIN quotas USING (split, stratum)
    QUALIFY row_number() OVER (PARTITION BY split, stratum ORDER BY draw) > quota
)
