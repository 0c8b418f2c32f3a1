-- One row per submission of paths.
CREATE VIEW _trajectory_runs AS
SELECT model, dataset, variant FROM submissions WHERE task = 'trajectory';
