import json
import os
from pathlib import Path

import pytest

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    GRPC_VERBOSITY="NONE",
    NO_PROXY="127.0.0.1",
    OTEL_SDK_DISABLED="true",
    no_proxy="127.0.0.1",
)


@pytest.fixture(scope="session")
def case():
    """Finds the first case of a protocol in a situation."""
    cases = json.loads(Path(os.environ["CAUDAO_CLIENTS"]).read_bytes())
    return lambda protocol, situation="healthy": next(
        it for it in cases if (it["protocol"], it["situation"]) == (protocol, situation)
    )
