-- The motion at a path's point _i, from a parabola through it and the _k points on either side.
-- With even times this is the least-squares fit; with any times it is exact for a steady acceleration.
CREATE MACRO _motion_at(_ts, _xs, _ys, _i, _k) AS list_transform(
    list_transform(
        [list_reduce(
            list_transform(range(_i - _k, _i + _k + 1), lambda _j: {
                w: (_j - _i) * (_j - _i) - _k * (_k + 1) / 3, t: _ts[_j]::DOUBLE - _ts[_i], x: _xs[_j], y: _ys[_j]
            }).list_transform(lambda _p: {t: _p.w * _p.t, tt: _p.w * _p.t * _p.t, x: _p.w * _p.x, y: _p.w * _p.y}),
            lambda _a, _b: {t: _a.t + _b.t, tt: _a.tt + _b.tt, x: _a.x + _b.x, y: _a.y + _b.y}
        )],
        lambda _sum: struct_insert(
            _sum,
            vx := (_xs[_i + _k]::DOUBLE - _xs[_i - _k]) / (_ts[_i + _k]::DOUBLE - _ts[_i - _k]),
            vy := (_ys[_i + _k]::DOUBLE - _ys[_i - _k]) / (_ts[_i + _k]::DOUBLE - _ts[_i - _k]),
            bend_s2 := (_sum.tt - _sum.t * (_ts[_i + _k]::DOUBLE + _ts[_i - _k] - 2 * _ts[_i])) / 2
        )
    ).list_transform(lambda _s: {
        vx: _s.vx, vy: _s.vy, speed: _distance(_s.vx, _s.vy),
        ax: (_s.x - _s.vx * _s.t) / _s.bend_s2, ay: (_s.y - _s.vy * _s.t) / _s.bend_s2
    }),
    lambda _m: {
        t: _ts[_i]::DOUBLE,
        speed: _m.speed,
        acceleration: CASE WHEN _m.speed > 0 THEN (_m.ax * _m.vx + _m.ay * _m.vy) / _m.speed ELSE 0 END,
        -- A crawl has no reliable direction.
        yaw_rate: CASE WHEN _m.speed >= 0.5 THEN (_m.ay * _m.vx - _m.ax * _m.vy) / (_m.speed * _m.speed) ELSE 0 END
    }
)[1];
