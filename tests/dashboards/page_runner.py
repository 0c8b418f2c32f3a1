"""Runs one page of the dashboard under Streamlit's AppTest."""

from streamlit.testing.v1 import AppTest


def _script(folder, page):
    from drivehouse.dashboards.app import show_app

    show_app(folder, home=page)


def run_page(folder, page, /, **url):
    """The first view of `page`, a key of app.PAGES, with these URL parameters. A traceback fails the test."""
    app = AppTest.from_function(_script, args=(str(folder), page), default_timeout=120)
    app.query_params.update({name: str(value) for name, value in url.items()})
    app.run()
    assert not app.exception, "\n".join([app.exception[0].message, *app.exception[0].stack_trace])
    return app


def texts(app):
    return "\n".join(element.value for element in app.text)


def errors(app):
    """The page's text if any part of it shows an error, else nothing."""
    return texts(app) if any(element.value == ":material/error:" for element in app.markdown) else ""
