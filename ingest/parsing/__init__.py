"""Files, data frames and text to Arrow columns. It knows no dataset and no warehouse."""
