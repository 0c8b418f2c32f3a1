"""One file per page. Each has `show(source)`, which only lays out; `app.PAGES` lists them."""
