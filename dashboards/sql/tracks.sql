-- One row per labelled track, the most disputed first. Frames with few votes say little, and are passed over.
SELECT
    scene_id, agent,
    avg(agreement_among_voters) FILTER (n_labelled >= $least_voters) AS agreement_among_voters,
    count(*) AS frames,
    max(n_labelled) AS voters,
    arg_min(frame, (n_labelled < $least_voters, coalesce(intent_votes.agreement_among_voters, 2), -n_labelled, frame))
        AS most_disputed_frame
FROM intent_votes
WHERE dataset = $dataset AND task = $task
GROUP BY scene_id, agent
ORDER BY agreement_among_voters NULLS LAST, scene_id, agent
