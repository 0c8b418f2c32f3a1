from drivehouse.queries.metrics import Metric, ade, quantile

METRIC = Metric("p95_ade", "m", "The 95th percentile of the frames' ade.", ade.METRIC, combine=quantile(0.95))
