"""One module or folder per source format, with the facts that it declares."""
