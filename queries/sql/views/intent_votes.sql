-- One row per frame, task and agent: what its annotators say together.
--   label: The commonest label; NULL on a tie or with no votes.
--   n_annotators: Annotators of this frame, whether or not they have labelled it yet. A generated label counts as one.
--   n_labelled: Those who have.
--   agreement: Votes for the commonest label / n_annotators.
--   agreement_among_voters: Votes for the commonest label / n_labelled; NULL with no votes.
--   p_cross: Votes for cross / n_labelled; NULL for other tasks.
CREATE VIEW intent_votes AS
WITH tallies AS (
    SELECT dataset, scene_id, frame, task, agent, label, count(*) AS statements, count(label) AS votes
    FROM intents
    GROUP BY dataset, scene_id, frame, task, agent, label
),
totals AS (
    SELECT
        dataset, scene_id, frame, task, agent,
        -- Among labels with the most votes, the first and the last by name: the same one unless tied.
        min({fewer: -votes, label: label}).label AS first_top,
        max({votes: votes, label: label}).label AS last_top,
        max(votes) AS top_votes,
        sum(statements)::BIGINT AS n_annotators,
        sum(votes)::BIGINT AS n_labelled,
        sum(CASE WHEN label = 'cross' THEN votes ELSE 0 END) AS cross_votes
    FROM tallies
    GROUP BY dataset, scene_id, frame, task, agent
)
SELECT
    dataset, scene_id, frame, task, agent,
    CASE WHEN first_top = last_top THEN first_top END AS label,
    n_annotators,
    n_labelled,
    top_votes / n_annotators AS agreement,
    CASE WHEN task = 'crossing' AND n_labelled > 0 THEN cross_votes / n_labelled END AS p_cross,
    CASE WHEN n_labelled > 0 THEN top_votes / n_labelled END AS agreement_among_voters
FROM totals;
