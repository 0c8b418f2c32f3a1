-- One row per ordered pair of datasets in which one scene id means one scene, a dataset and itself included.
CREATE VIEW _related_datasets AS
SELECT own.dataset, other.dataset AS other_dataset, coalesce(borrows_from = other.format, false) AS is_lender
FROM datasets AS own
JOIN _source_facts USING (dataset)
JOIN datasets AS other ON coalesce(own.family = other.family, true);
