-- The path at the given times that keeps the past's last velocity. Without a past it stands still.
CREATE MACRO _constant_velocity(_past, _times) AS {
    t: _times,
    x: list_transform(
        _times, lambda _t: _t * coalesce((_past.x[-1] - _past.x[-2]) / (_past.t[-1] - _past.t[-2]), 0)
    ),
    y: list_transform(
        _times, lambda _t: _t * coalesce((_past.y[-1] - _past.y[-2]) / (_past.t[-1] - _past.t[-2]), 0)
    )
};
