"""Python imports this as it starts. A job's process hands its job to server.py, and waits."""

import json
import os
import socket
import sys

if sys.argv[0].endswith("pipeline/launch.py"):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["TEXTFOCUS_TEST_SERVER"])
        socket.send_fds(server, [b" "], [0, 1, 2])
        job = [sys.argv, dict(os.environ), os.path.realpath(".")]
        server.sendall(json.dumps(job).encode() + b"\n")
        os._exit(int(server.recv(8) or 137))  # a job that dies sends no status
