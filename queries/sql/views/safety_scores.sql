-- One row per model or baseline and frame of a dataset with tracks or a map: what the leaderboard's safety figures are
-- the means of, at the nominal horizon. A frame that the model failed has the values of constant velocity.
--   horizon_s: The horizon in seconds.
--   status: ok, missing, too_short or invalid.
--   k: Modes given.
--   collision_rate: 1 for a collision, else 0; without probabilities, the share of modes. NULL without tracks.
--   off_road_rate: Likewise for leaving the road. NULL without a map.
CREATE VIEW safety_scores AS FROM _stored_safety_scores;
