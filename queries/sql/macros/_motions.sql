-- The motion about every half second, each over two seconds of the path, or over all of it if it is shorter.
CREATE MACRO _motions(_ts, _xs, _ys) AS list_transform(
    [CASE WHEN len(_ts) >= 3
        THEN least(greatest(round((len(_ts) - 1) / (_ts[-1] - _ts[1])), 1), (len(_ts) - 1) // 2)::BIGINT
    END],
    lambda _reach: list_transform(
        list_reverse(range(len(_ts) - _reach, _reach, -greatest(_reach // 2, 1))),
        lambda _middle: _motion_at(_ts, _xs, _ys, _middle, _reach)
    )
)[1];
