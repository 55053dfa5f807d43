"""Switch off the libraries' telemetry and their probes of cloud metadata. They read these as they are imported."""

import os


def is_embedded() -> bool:
    return not os.environ.get("RAY_ADDRESS")


def stay_private() -> None:
    """Set each switch that the user has not set."""
    switches = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
        "MLFLOW_LOGGING_LEVEL": "ERROR",
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    if is_embedded():
        switches |= {
            # Otherwise Ray finds its address by way of a public DNS server, and listens there.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
    for name, value in switches.items():
        os.environ.setdefault(name, value)
