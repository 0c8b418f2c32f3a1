"""What the readers of whole drives share: cutting world poses into frames, and the rows of tracks."""
