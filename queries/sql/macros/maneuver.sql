-- What a future path does, the first that applies: stationary (under 1 m), reverse, turn_left or turn_right
-- (final direction 30 degrees or more), lane_change_left or lane_change_right (final direction under 10
-- degrees, and 2 m further aside than one bend explains), stop (ends under 0.5 m/s), curve_left or
-- curve_right (10 degrees or more), straight. NULL for a past, and for a future that ends before `horizon` seconds.
CREATE MACRO maneuver(future, horizon := NULL) AS CASE
WHEN _is_finite_path(future) AND future.t[1] >= 0 AND future.t[-1] > 0
    AND future.t[-1] >= coalesce(horizon::DOUBLE, 0) - 0.001
THEN list_transform(
    list_transform(
        -- An argument may be a subquery, which DuckDB refuses in a lambda's body.
        [{
            x: future.x[-1]::DOUBLE,
            y: future.y[-1]::DOUBLE,
            length_m: path_length(future),
            furthest_x: list_max(future.x),
            has_stopped: _distance(
                future.x[-1]::DOUBLE - coalesce(future.x[-2], 0), future.y[-1]::DOUBLE - coalesce(future.y[-2], 0)
            ) < 0.5 * (future.t[-1]::DOUBLE - coalesce(future.t[-2], 0)),
            -- The final direction is taken over the last metre or more, since a crawl's steps are noise.
            before: list_filter(
                list_zip(
                    future.x, future.y, repeat([future.x[-1]], len(future.x)), repeat([future.y[-1]], len(future.x))
                ),
                lambda _p: _distance(_p[3]::DOUBLE - _p[1], _p[4]::DOUBLE - _p[2]) >= 1
            )[-1]
        }],
        lambda _last: struct_insert(
            _last, angle := atan2(_last.y - coalesce(_last.before[2], 0), _last.x - coalesce(_last.before[1], 0))
        )
    ),
    lambda _end: CASE
        WHEN _end.length_m < 1 THEN 'stationary'
        WHEN _end.furthest_x <= 0 AND _end.x < 0 THEN 'reverse'
        -- In a U-turn the angle may wrap, so the side it ends on decides.
        WHEN abs(_end.angle) > radians(135) THEN CASE WHEN _end.y > 0 THEN 'turn_left' ELSE 'turn_right' END
        WHEN _end.angle >= radians(30) THEN 'turn_left'
        WHEN _end.angle <= -radians(30) THEN 'turn_right'
        WHEN abs(_end.angle) < radians(10) AND _end.y - greatest(0, _end.x * tan(_end.angle)) >= 2
            THEN 'lane_change_left'
        WHEN abs(_end.angle) < radians(10) AND _end.y - least(0, _end.x * tan(_end.angle)) <= -2
            THEN 'lane_change_right'
        WHEN _end.has_stopped THEN 'stop'
        WHEN _end.angle >= radians(10) THEN 'curve_left'
        WHEN _end.angle <= -radians(10) THEN 'curve_right'
        ELSE 'straight'
    END
)[1] END;
