"""The script that Streamlit runs for every view."""

import sys

from drivehouse.dashboards.app import show_app

if __name__ == "__main__":
    show_app(sys.argv[1])
