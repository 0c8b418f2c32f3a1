-- A path's position at one time: its own point within 1 ms, else interpolated, from the origin at t = 0.
CREATE MACRO _position_at(_ts, _xs, _ys, _time) AS list_transform(
    -- The points on either side of the time.
    list_transform(
        list_transform(
            -- Most paths are evenly spaced, so try that index before searching.
            [TRY_CAST(ceil((_time - 0.001) * len(_ts) / _ts[-1]) AS BIGINT)],
            lambda _guess: CASE
                WHEN _guess >= 1 AND _ts[_guess] > 0 AND _ts[_guess] >= _time - 0.001
                    AND coalesce(_ts[_guess - 1] < _time - 0.001, true) THEN _guess
                ELSE least(len(list_filter(_ts, lambda _t: _t <= 0 OR _t < _time - 0.001)) + 1, len(_ts))
            END
        ),
        lambda _i: {
            t0: CASE WHEN _ts[_i - 1] > 0 THEN _ts[_i - 1]::DOUBLE ELSE 0 END,
            x0: CASE WHEN _ts[_i - 1] > 0 THEN _xs[_i - 1]::DOUBLE ELSE 0 END,
            y0: CASE WHEN _ts[_i - 1] > 0 THEN _ys[_i - 1]::DOUBLE ELSE 0 END,
            t1: _ts[_i]::DOUBLE,
            x1: _xs[_i]::DOUBLE,
            y1: _ys[_i]::DOUBLE
        }
    ),
    lambda _s: CASE
        WHEN _s.t1 <= _time + 0.001 THEN {x: _s.x1, y: _s.y1}
        ELSE {
            x: _s.x0 + (_s.x1 - _s.x0) * (_time - _s.t0) / (_s.t1 - _s.t0),
            y: _s.y0 + (_s.y1 - _s.y0) * (_time - _s.t0) / (_s.t1 - _s.t0)
        }
    END
)[1];
