"""One file or folder per page. Each has `show(opened)`, which only lays out; `app.PAGES` lists them."""
