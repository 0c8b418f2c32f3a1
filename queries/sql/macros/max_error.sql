-- The largest xy distance in metres at the truth's times in (0, horizon]. NULL wherever ade is.
CREATE MACRO max_error(pred, truth, horizon := NULL) AS list_max(_errors(pred, truth, horizon::DOUBLE));
