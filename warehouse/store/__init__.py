"""The folder on disk: snapshots, transactions, migrations and upkeep."""
