-- One row per baseline, dataset and variant that has submissions; a dataset with none gets no variant.
CREATE VIEW _baseline_runs AS
SELECT DISTINCT baselines.model, dataset, variant
FROM datasets
LEFT JOIN _trajectory_runs USING (dataset)
CROSS JOIN (VALUES ('constant_velocity'), ('constant_turn_rate')) AS baselines(model);
