-- The path at the given times that keeps the past's last speed and turn rate: exact on a circle.
CREATE MACRO _constant_turn_rate(_past, _times) AS list_transform(
    [{
        rate: _turn_rate(_past),
        step_s: _past.t[-1] - _past.t[-2],
        chord_m: _distance(_past.x[-1] - _past.x[-2], _past.y[-1] - _past.y[-2]),
        direction: atan2(_past.y[-1] - _past.y[-2], _past.x[-1] - _past.x[-2])
    }],
    -- On a circle, a chord's length goes as sin(rate * t / 2), and it points along the heading at its middle.
    lambda _c: CASE WHEN abs(_c.rate) < 1e-9 THEN _constant_velocity(_past, _times) ELSE {
        t: _times,
        x: list_transform(
            _times,
            lambda _t: _c.chord_m * sin(_c.rate * _t / 2) / sin(_c.rate * _c.step_s / 2)
                * cos(_c.direction + _c.rate * (_c.step_s + _t) / 2)
        ),
        y: list_transform(
            _times,
            lambda _t: _c.chord_m * sin(_c.rate * _t / 2) / sin(_c.rate * _c.step_s / 2)
                * sin(_c.direction + _c.rate * (_c.step_s + _t) / 2)
        )
    } END
)[1];
