-- What _errors gives for the constant-velocity path, for a truth that is known to reach the horizon.
CREATE MACRO _constant_velocity_errors(_past, _truth, _horizon) AS list_transform(
    [_constant_velocity(_past, _truth.t)],
    lambda _path: list_transform(
        list_filter(
            list_zip(_truth.t, _path.x, _path.y, _truth.x, _truth.y), lambda _p: _p[1] <= _horizon + 0.001
        ),
        lambda _p: _distance(_p[2] - _p[4], _p[3] - _p[5])
    )
)[1];
