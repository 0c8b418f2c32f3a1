"""What becomes of earlier submissions when their dataset is ingested again."""

from drivehouse.warehouse.store.snapshot import Snapshot
from drivehouse.warehouse.store.transaction import Transaction


def with_submissions_judged_again(transaction: Transaction, contents: Snapshot) -> Snapshot:
    return contents
