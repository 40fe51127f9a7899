"""No dependency stores an identifier or tries to connect. The commands run in a namespace with no route."""

import json
import subprocess
import sys

import pytest

IN_NETWORK_NAMESPACE = ["unshare", "--user", "--map-root-user", "--net"]
SCRIPT = """
import contextlib, json, socket, sys
from pathlib import Path

import hushwave
from hushwave.cli.main import main

def count_unroutable_packets():
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    ipv6 = dict(line.split() for path in Path("/proc/net").glob("snmp6") for line in path.open())
    return int(values[names.index("OutNoRoutes")]) + int(ipv6.get("Ip6OutNoRoutes", 0))

statuses = []
for command in sys.argv[1:]:
    try:
        main(command.split())
    except SystemExit as stop:
        statuses.append(stop.code)
import onnxruntime  # As a user's own modem would.
attempt_count = count_unroutable_packets()
with contextlib.suppress(OSError):  # The control: even loopback is down in a new namespace.
    socket.create_connection(("127.0.0.1", 9))
Path("report.json").write_text(json.dumps([statuses, attempt_count, count_unroutable_packets()]))
"""
COMMANDS = [
    "export qam-2 -o graphs",
    "keygen -o my.key",
    "send my.key --key copy.key --audio -o tx.wav",
    "receive tx.wav --key copy.key -o received",
    "ber qam-2 --snr 4 --no-eve --plot ber.png",
]


@pytest.mark.skipif(sys.platform != "linux", reason="network namespaces need Linux")
def test_commands_store_no_identifier_and_open_no_connection(tmp_path, run):
    if subprocess.run([*IN_NETWORK_NAMESPACE, "true"], capture_output=True).returncode:
        pytest.skip("this user may not create a network namespace")
    home, temporary = tmp_path / "home", tmp_path / "tmp"
    home.mkdir()
    temporary.mkdir()
    run("keygen -o copy.key")
    # A minimal environment, because ONNX Runtime also disables its telemetry where it finds CI=true.
    environment = {
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "PATH": "/usr/bin:/bin",
        "OMP_NUM_THREADS": "1",
    }
    subprocess.run(
        [*IN_NETWORK_NAMESPACE, sys.executable, "-c", SCRIPT, *COMMANDS], env=environment, check=True
    )

    stored = [path for directory in (home, temporary) for path in directory.rglob("*") if path.is_file()]
    assert [path.name for path in stored if not path.match("matplotlib/fontlist-*.json")] == []
    statuses, attempt_count, count_after_control = json.loads((tmp_path / "report.json").read_text())
    assert statuses == [0] * len(COMMANDS)
    assert attempt_count == 0 < count_after_control
