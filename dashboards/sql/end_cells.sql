-- Each frame with the corner of the square cell in which its future ends.
SELECT
    *,
    floor(future.x[-1] / $cell_m + 0.5) * $cell_m - $cell_m / 2 AS end_x,
    floor(future.y[-1] / $cell_m + 0.5) * $cell_m - $cell_m / 2 AS end_y
FROM kept
