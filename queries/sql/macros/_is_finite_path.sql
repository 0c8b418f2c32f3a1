-- Whether a path has points, as many x and y as t, and only finite values.
CREATE MACRO _is_finite_path(_path) AS coalesce(
    list_bool_and(list_transform(
        list_zip(_path.t, _path.x, _path.y),
        lambda _p: coalesce(isfinite(_p[1]::DOUBLE + _p[2]::DOUBLE + _p[3]::DOUBLE), false)
    )),
    false
);
