-- The path at the given times that keeps the past's last velocity. Without a past it stands still.
CREATE MACRO _constant_velocity(_past, _times) AS list_transform(
    [_velocity(_past)],
    lambda _v: {
        t: _times, x: list_transform(_times, lambda _t: _t * _v.x), y: list_transform(_times, lambda _t: _t * _v.y)
    }
)[1];
