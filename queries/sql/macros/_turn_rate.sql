-- The past's last turn rate in rad/s: from headings where known, else from its last two steps.
-- Steps under 0.5 m/s have no reliable direction, and give 0.
CREATE MACRO _turn_rate(_past) AS coalesce(
    atan2(sin(_past.heading[-1] - _past.heading[-2]), cos(_past.heading[-1] - _past.heading[-2]))
        / (_past.t[-1] - _past.t[-2]),
    list_transform(
        [{
            dx1: _past.x[-2] - _past.x[-3], dy1: _past.y[-2] - _past.y[-3], dt1: _past.t[-2] - _past.t[-3],
            dx2: _past.x[-1] - _past.x[-2], dy2: _past.y[-1] - _past.y[-2], dt2: _past.t[-1] - _past.t[-2]
        }],
        lambda _s: CASE
            WHEN _distance(_s.dx1, _s.dy1) >= 0.5 * _s.dt1 AND _distance(_s.dx2, _s.dy2) >= 0.5 * _s.dt2
            THEN atan2(_s.dx1 * _s.dy2 - _s.dy1 * _s.dx2, _s.dx1 * _s.dx2 + _s.dy1 * _s.dy2)
                / ((_s.dt1 + _s.dt2) / 2)
        END
    )[1],
    0
);
