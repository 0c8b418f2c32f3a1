"""The formats that `ingest` recognises by itself. To add one, copy evaluation.py and list it here."""

from drivehouse.ingest.formats import counterfactual, dreamer, evaluation, psi, simlingo

READERS = (counterfactual.READER, evaluation.READER, psi.READER, dreamer.READER, simlingo.READER)
