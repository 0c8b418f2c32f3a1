from drivehouse.queries.metrics import Metric, ade, quantile

METRIC = Metric("median_ade", "m", "The median of the frames' ade.", ade.METRIC, combine=quantile(0.5))
