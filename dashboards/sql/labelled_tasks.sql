-- One row per task that a dataset has labels for.
SELECT DISTINCT task FROM intents WHERE dataset = $dataset
