"""The formats that `ingest` recognises by itself. To add one, copy evaluation.py and list it here."""

from drivehouse.ingest.formats import argoverse, counterfactual, dreamer, evaluation, physicalai, psi, simlingo

READERS = (
    counterfactual.READER,
    evaluation.READER,
    psi.READER,
    dreamer.READER,
    simlingo.READER,
    argoverse.FORECASTING_READER,
    argoverse.SENSOR_READER,
    physicalai.READER,
)
