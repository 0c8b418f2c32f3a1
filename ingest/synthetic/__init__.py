"""Writers of synthetic sources in each native format."""
