"""serve_and_run.py FOLDER BUILD_ID COMMAND...: runs a command beside a debuginfod for FOLDER.

The server listens on every address, so this is meant to run in a network namespace of its own.
"""
import http.client
import os
import subprocess
import sys
import time

PORT = 8002


def serves(identity):
    connection = http.client.HTTPConnection("127.0.0.1", PORT, timeout=5)
    try:
        connection.request("GET", f"/buildid/{identity}/debuginfo")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


def main(folder, identity, *command):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = subprocess.Popen(["debuginfod", "-F", "-d", ":memory:", "-p", str(PORT), folder],
                              stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 20
        while not serves(identity):
            if time.monotonic() > deadline:
                return "debuginfod did not start"
            time.sleep(0.05)
        environment = {name: value for name, value in os.environ.items()
                       if not name.lower().endswith("_proxy")}
        environment["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{PORT}"
        return subprocess.run(command, env=environment).returncode
    finally:
        server.kill()
        server.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
