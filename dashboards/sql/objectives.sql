-- One row per objective, the commonest first.
SELECT
    objective,
    count(*) AS frames,
    count(DISTINCT scene_id) AS scenes,
    avg(speed) AS mean_speed_mps,
    avg((nullif(difficulty, 'none') = 'hard')::INTEGER) AS hard_share
FROM kept
WHERE objective IS NOT NULL
GROUP BY objective
ORDER BY frames DESC, objective
