"""One module or folder per source format. To add one, copy evaluation.py and register it here."""

from drivehouse.ingest.formats import counterfactual, dreamer, evaluation, psi, simlingo

READERS = (counterfactual.READER, evaluation.READER, psi.READER, dreamer.READER, simlingo.READER)
