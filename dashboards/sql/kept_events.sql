-- One row per event of which the filter keeps a frame, at the frame where it begins.
SELECT dataset, scene_id, first_frame AS frame, last_frame, kind, peak AS peak_mps2
FROM events() AS event
WHERE dataset IN ($dataset, $other_dataset) AND EXISTS (
    FROM kept_samples AS kept
    WHERE kept.dataset = event.dataset AND kept.scene_id = event.scene_id
        AND kept.frame BETWEEN event.first_frame AND event.last_frame
)
