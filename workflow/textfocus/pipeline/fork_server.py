"""Runs a machine's jobs in forks of one process, which has imported torch and transformers once.

Those imports take longer than many jobs. Each job still has a process, streams, an environment
and a copy of the library of its own. `launch.py` loads this file alone, so it imports no textfocus.
"""

import fcntl
import gc
import hashlib
import json
import os
import runpy
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path

# The variable that names a private folder for the servers' locks. They end when its `OWNER` file
# is no longer locked. Their sockets have abstract names, so that no kill can leave one behind.
FOLDER, OWNER = "TEXTFOCUS_FORK_SERVERS", "owner.lock"

_HEAVY = (
    *("torch", "transformers.modeling_utils", "transformers.models.auto.tokenization_auto"),
    *("transformers.models.auto.modeling_auto", "captum.attr", "sklearn.linear_model"),
    *("transformers.modeling_layers", "transformers.optimization", "pydantic.main"),
    *("scipy.stats", "polars", "altair", "threadpoolctl"),
)
_ACCEPTED, _KILLED = b"+", 128 + signal.SIGKILL


def run_in_fork(description: bytes) -> int | None:
    """This process's command, run by the server: its exit status, or None if it was not taken.

    Only a job with a model waits for a server that is not yet there.
    """
    if not (folder := os.environ.get(FOLDER)):
        return None
    name = hashlib.sha256(os.fsencode(folder + sys.executable)).hexdigest()[:32]
    address = Path(folder, f"textfocus-{name}")
    has_model = "model" in json.loads(description).get("inputs", ())
    if not has_model and not address.with_suffix(".ready").exists():
        return None
    request = json.dumps([sys.argv, dict(os.environ), str(Path.cwd()), description.decode()])
    with suppress(OSError), _connect(address) as server:
        if not _is_same_user(server):
            return None
        socket.send_fds(server, [b" "], [0, 1, 2])
        server.sendall(f"{request}\n".encode())
        if server.recv(1) == _ACCEPTED:
            with suppress(OSError, ValueError):  # a job that is killed sends no status
                return int(server.recv(8))
            return _KILLED
    return None


def _connect(address: Path) -> socket.socket:
    server, name = socket.socket(socket.AF_UNIX), f"\0{address.name}"
    with address.with_suffix(".lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if server.connect_ex(name):
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(name)
                listener.listen()
                # With no stream of the job's, which would stay open for as long as the server.
                command = [sys.executable, "-P", __file__, str(address)]
                nowhere = subprocess.DEVNULL
                subprocess.Popen(command, stdin=listener.fileno(), stdout=nowhere, stderr=nowhere)
            server.connect(name)
    return server


def _is_same_user(peer: socket.socket) -> bool:
    """An abstract socket has no permissions, so each end checks the other."""
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3I"))
    return struct.unpack("3I", credentials)[1] == os.geteuid()


def _serve(listener: socket.socket, address: Path) -> None:
    # A timer works during the imports too, and a fork does not inherit it.
    signal.signal(signal.SIGALRM, lambda *_: _is_locked(address.with_name(OWNER)) or os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, 1, 1)
    runpy.run_path(str(Path(__file__).with_name("launch.py")))["load_cpp_runtime"]()
    # CUDA does not survive a fork. With this, torch looks for a GPU without starting it.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    for name in _HEAVY:
        import_module(name)
    can_fork = not sys.modules["torch"].cuda.is_available() or _fork_starts_cuda()
    gc.freeze()  # or each job's collector would walk, and so copy, all that was imported
    address.with_suffix(".ready").touch()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # which reaps the finished jobs
    while True:
        with listener.accept()[0] as client:
            if can_fork and _is_same_user(client) and not os.fork():
                try:
                    listener.close()
                    _run(client)
                finally:
                    os._exit(0)


def _fork_starts_cuda() -> bool:
    """It cannot if one of the imports has started CUDA in this process."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        sys.modules["torch"].cuda.init()
        os._exit(0)
    finally:
        os._exit(1)


def _is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _run(client: socket.socket) -> None:
    """Becomes the client's process."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    for number, stream in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    sys.argv, environment, folder, description = json.loads(client.makefile().readline())
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.modules["threadpoolctl"].threadpool_limits(int(sys.argv[2]))
    # Or a user's method that draws without a seed would draw the same in every job.
    sys.modules["numpy"].random.seed()
    sys.modules["torch"].seed()
    threading.Thread(target=_end_with, args=[client], daemon=True).start()
    client.sendall(_ACCEPTED)
    status = runpy.run_path(sys.argv[0])["run"](description.encode())
    sys.stdout.flush()
    client.sendall(b"%d" % status)


def _end_with(client: socket.socket) -> None:
    """Snakemake stops a job by stopping the client."""
    with suppress(OSError):
        client.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    _serve(socket.socket(fileno=os.dup(0)), Path(sys.argv[1]))
