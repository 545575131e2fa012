import os
import shutil
from types import SimpleNamespace

import pytest
from redis_server import RedisServer


@pytest.fixture(params=["redis", "files"])
def store(request, tmp_path):
    if request.param == "files":
        folder = tmp_path / "circuits"
        yield SimpleNamespace(url=folder.as_uri(), folder=folder, server=None)
    elif shutil.which("redis-server") or os.environ.get("CI") == "true":
        with RedisServer(tmp_path) as server:
            yield SimpleNamespace(url=server.url, folder=None, server=server)
    else:
        pytest.skip("there is no redis-server")
