-- The length of a vector. Multiplying is several times faster than pow().
CREATE MACRO _distance(_dx, _dy) AS sqrt(_dx * _dx + _dy * _dy);
