-- Each frame with the start of its speed bin. The last bin is open.
SELECT *, CASE WHEN speed IS NOT NULL THEN least(floor(speed / $step) * $step, $last) END AS speed_from
FROM kept
