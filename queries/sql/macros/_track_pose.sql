-- A track's x, y and heading at a _track_step, in the ego frame whose origin and axes are given.
CREATE MACRO _track_pose(_track, _step, _ego) AS list_transform(
    [{
        x: _track.x[_step.i] + _step.share * (_track.x[_step.j] - _track.x[_step.i]) - _ego.x,
        y: _track.y[_step.i] + _step.share * (_track.y[_step.j] - _track.y[_step.i]) - _ego.y,
        z: coalesce(_track.z[_step.i] + _step.share * (_track.z[_step.j] - _track.z[_step.i]) - _ego.z, 0),
        cos: (1 - _step.share) * cos(_track.heading[_step.i]) + _step.share * cos(_track.heading[_step.j]),
        sin: (1 - _step.share) * sin(_track.heading[_step.i]) + _step.share * sin(_track.heading[_step.j])
    }],
    lambda _w: {
        x: _ego.xx * _w.x + _ego.xy * _w.y + _ego.xz * _w.z,
        y: _ego.yx * _w.x + _ego.yy * _w.y + _ego.yz * _w.z,
        heading: atan2(_ego.yx * _w.cos + _ego.yy * _w.sin, _ego.xx * _w.cos + _ego.xy * _w.sin)
    }
)[1];
