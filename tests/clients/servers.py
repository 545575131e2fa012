"""Starts a server for every case in cases.json, runs a command, and stops them. See README.md."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import databases
import grpc_server
import network
import web


def main(command: list[str]) -> int:
    cases = json.loads(Path(__file__).with_name("cases.json").read_text())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = {
            "postgres": stack.enter_context(databases.postgres()),
            "mysql": stack.enter_context(databases.mariadb()),
            "redis": stack.enter_context(databases.redis()),
            # Last, since gRPC complains of each fork once it runs.
            "grpc": stack.enter_context(grpc_server.serve()),
        }
        for case in cases:
            protocol, situation = case["protocol"], case["situation"]
            if situation == "refused":
                case["port"] = stack.enter_context(network.refusing())
            elif situation == "hung":
                case["port"] = network.hung()
            elif protocol not in servers:
                case["port"] = web.serve(protocol, situation)
            elif situation == "cut off midway":
                case["port"] = network.cutting(servers[protocol])
            else:
                case["port"] = servers[protocol]
        (folder / "cases.json").write_text(json.dumps(cases))
        environment = {
            **os.environ,
            "CAUDAO_CLIENTS": str(folder / "cases.json"),
            "CAUDAO_GRPC": stack.enter_context(grpc_server.interceptor_cases()),
        }
        return subprocess.call(command, env=environment)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
