"""The server process that `launch` starts: Streamlit, with settings that no config file can loosen."""

import sys

from streamlit import App, net_util

from drivehouse.dashboards.launch import HOST, SCRIPT
from drivehouse.warehouse.startup import exit_when_stdin_closes

SETTINGS: dict[str, object] = {
    "server.address": HOST,
    "server.allowedHosts": [HOST, "localhost"],
    "server.enableCORS": True,
    "server.corsAllowedOrigins": [],
    "server.enableXsrfProtection": True,
    "server.enableStaticServing": False,
    "server.enableAgentApi": False,
    "server.baseUrlPath": "",
    "server.sslCertFile": "",
    "server.sslKeyFile": "",
    "server.headless": True,
    "server.showEmailPrompt": False,
    "server.fileWatcherType": "none",
    "browser.serverAddress": HOST,
    "browser.gatherUsageStats": False,
    "global.developmentMode": False,
    "global.disableWidgetStateDuplicationWarning": True,
    "client.allowedOrigins": [],
    "client.toolbarMode": "viewer",
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    "logger.enableRich": False,
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,
    "theme.baseFontSize": 15,
    "theme.light.primaryColor": "#0072B2",
    "theme.dark.primaryColor": "#2F8FCB",
}


def main(port: int) -> None:
    """The script finds the warehouse's folder in sys.argv, which Streamlit passes on."""
    exit_when_stdin_closes()
    # Streamlit asks the internet for this machine's address when a foreign origin calls; no option stops that.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    App(SCRIPT).run(config=SETTINGS | {"server.port": port})


if __name__ == "__main__":
    main(int(sys.argv[2]))
