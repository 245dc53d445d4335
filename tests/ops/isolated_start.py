"""Run under `unshare`: start a command as UID with nothing writable and only a loopback interface.

Prints what it took to become ready, as JSON. Usage: isolated_start.py UID ENV_JSON COMMAND...
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import time
import urllib.request

import psutil

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def isolate():
    # Outside a network namespace of its own, this is not in a mount namespace of its own either.
    assert not psutil.net_if_stats()["lo"].isup, "run this under unshare"
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    for mount in psutil.disk_partitions(all=True):
        if not mount.mountpoint.startswith(("/proc", "/sys")):
            remount = ["mount", "-o", "remount,bind,ro", mount.mountpoint]
            subprocess.run(remount, capture_output=True)  # Some are hidden or out of reach.


def is_ready():
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return opener.open("http://127.0.0.1:9251/readyz", timeout=30).status == 200
    except OSError:
        return False


def main(uid, env, *command):
    isolate()
    env = json.loads(env)
    folders = ["/", "/tmp", env["FACETMINE_CACHE_DIR"], env["FACETMINE_KERNEL_DIR"]]
    report = {"writable": [folder for folder in folders if os.access(folder, os.W_OK)]}
    started = time.monotonic()
    as_user = ["unshare", f"--map-user={uid}", f"--map-group={uid}"]
    process = psutil.Popen([*as_user, *command], env=env, stdout=sys.stderr, cwd="/")
    try:
        while not (ready := is_ready()) and process.poll() is None:
            assert time.monotonic() < started + 600
            time.sleep(0.1)
        assert ready
        family = [process, *process.children(recursive=True)]
        report["seconds"] = time.monotonic() - started
        report["cpu_seconds"] = [sum(member.cpu_times()[:2]) for member in family]
    finally:
        if process.poll() is None:
            process.terminate()
    print(json.dumps(report | {"exit": process.wait(60)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
