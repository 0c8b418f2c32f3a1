-- Average displacement error in metres: the mean xy distance at the truth's times in (0, horizon].
-- The prediction is interpolated where the times differ. NULL if either path ends before the horizon
-- (by default the truth's end) or holds a value that is not finite.
CREATE MACRO ade(pred, truth, horizon := NULL) AS list_avg(_errors(pred, truth, horizon::DOUBLE));
