-- The velocity in m/s over a past's last step; 0 without one.
CREATE MACRO _velocity(_past) AS {
    x: coalesce((_past.x[-1] - _past.x[-2]) / (_past.t[-1] - _past.t[-2]), 0),
    y: coalesce((_past.y[-1] - _past.y[-2]) / (_past.t[-1] - _past.t[-2]), 0)
};
