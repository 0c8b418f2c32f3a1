-- Final displacement error in metres: the xy distance at the truth's last time in (0, horizon].
-- NULL wherever ade is.
CREATE MACRO fde(pred, truth, horizon := NULL) AS _errors(pred, truth, horizon::DOUBLE)[-1];
