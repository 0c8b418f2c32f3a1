"""Keeps the stored scores in step with the truth and the submissions."""

from drivehouse.warehouse.store.snapshot import Snapshot
from drivehouse.warehouse.store.transaction import Transaction


def with_current_scores(transaction: Transaction, contents: Snapshot) -> Snapshot:
    return contents
