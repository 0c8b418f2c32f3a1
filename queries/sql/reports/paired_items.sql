-- One row per item that has a truth, with both models' values.
SELECT
    a.board, a.slice, a.scene_id, a.frame, a.item, a.value AS a, b.value AS b, a.status AS a_status, b.status AS b_status
FROM _items AS a
JOIN _items AS b
    ON a.board IS NOT DISTINCT FROM b.board AND a.scene_id = b.scene_id AND a.frame = b.frame AND a.item = b.item
WHERE a.model = $a AND b.model = $b AND a.status <> 'no_truth'
