-- One row per frame and agent, with what its annotators say together, and the start of its agreement bin.
SELECT
    dataset, scene_id, frame, agent, coalesce(split, 'none') AS split,
    coalesce(label, CASE WHEN n_labelled > 0 THEN 'tie' ELSE 'not labelled' END) AS vote,
    n_annotators, n_labelled, agreement_among_voters,
    floor(round(agreement_among_voters * 10, 9)) * 10 AS agreement_from
FROM intent_votes
JOIN scenes USING (dataset, scene_id)
WHERE dataset = $dataset AND task = $task
