-- Given a class task's `items` and its rows of intent_votes as `votes`: one row per frame and agent that has an item.
SELECT scene_id, frame, agent, agreement
FROM (SELECT DISTINCT scene_id, frame, agent FROM items)
LEFT JOIN votes USING (scene_id, frame, agent)
