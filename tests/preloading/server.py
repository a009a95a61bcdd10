"""Runs the workflow's jobs in forks of a process that has already imported the heavy packages.

A job on a tiny model spends nine tenths of its time on those imports. All else is as in a real
job: its own process, streams, environment, folder and copy of textfocus.
"""

import json
import os
import runpy
import signal
import socket
import sys
from importlib import import_module

HEAVY = (
    *("altair", "captum.attr", "polars", "scipy.stats", "shap", "sklearn.linear_model"),
    "transformers.models.auto.tokenization_auto",
    "transformers.models.auto.modeling_auto",
    "transformers.models.distilbert.modeling_distilbert",
)


def run_job(connection):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, stream in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    sys.argv, environment, folder = json.loads(connection.makefile().readline())
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        sys.stdout.flush()
        connection.sendall(b"%d" % stop.code)
    finally:
        os._exit(0)


if __name__ == "__main__":
    listener = socket.socket(fileno=int(sys.argv[1]))
    for name in HEAVY:
        import_module(name)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # which reaps the finished jobs
    while True:
        with listener.accept()[0] as connection:
            if not os.fork():
                run_job(connection)
