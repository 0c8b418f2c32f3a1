-- Deletes the staged rows beyond their stratum's quota. Equal draws come only from equal rows.
DELETE FROM _export_rows WHERE rowid IN (
    WITH quotas AS (
        SELECT unnest($splits) AS split, unnest($strata) AS stratum, unnest($quotas) AS quota
    )
    SELECT row_id
    FROM _export_strata
    JOIN quotas USING (split, stratum)
    QUALIFY row_number() OVER (PARTITION BY split, stratum ORDER BY draw) > quota
);
