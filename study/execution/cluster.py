"""Joining a Ray cluster, or starting a private one that talks to no other host.

Ray reads its environment when it is imported, so call `configure` before anything imports it.
"""

import os
import secrets
import signal
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from study.execution.scratch import scratch_folder
from wmocc import WmoccError

_WORKER_ENVIRONMENT = {
    # Without these, glibc hands each step's tensors back to the kernel and faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 30),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "TUNE_FUNCTION_THREAD_TIMEOUT_S": "60",
}
_DRIVER_ENVIRONMENT = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # it would upload the working folder, data and all
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": str(10**9),  # Optuna's journal is the record, not Tune's state
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # the searcher limits them
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": str(10**9),
}


def configure(address: str | None) -> str | None:
    """Set up the environment. Return the cluster to join, or None to start a private one."""
    os.environ.update(_DRIVER_ENVIRONMENT)
    inherited = os.environ.pop("RAY_ADDRESS", None)  # Ray would let it override --address
    address = address or inherited
    if address in (None, "", "auto"):
        root = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
        current = Path(root, "ray", "ray_current_cluster")  # written by `ray start`
        if address == "auto" and not current.exists():
            raise WmoccError("No Ray cluster runs on this machine. Leave out --address auto.")
        address = current.read_text().strip() if current.exists() else None
    if address in (None, "local"):
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # listen on loopback only
        return None
    _check_answers(str(address))
    return address


@contextmanager
def connected(address: str | None, key: str) -> Iterator[Path]:
    """Run Ray for the study called `key`, and yield a scratch folder that goes with it."""
    import ray

    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder(key))
        stack.callback(ray.shutdown)
        try:
            with _undisturbed():
                if address:
                    ray.init(address, runtime_env={"env_vars": _WORKER_ENVIRONMENT})
                else:
                    _start(scratch)
        except (OSError, ray.exceptions.AuthenticationError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise WmoccError(f"Cannot {'join' if address else 'start'} Ray: {cause}") from None
        yield scratch


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Hold a stop back until Ray is up: half started, it cannot be shut down.

    This also takes back SIGTERM, for which Ray sets a handler of its own.
    """
    heard: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = {each: signal.signal(each, lambda number, _: heard.append(number)) for each in stops}
    try:
        yield
    except SystemExit:  # Ray's handler
        heard.append(signal.SIGTERM)
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        if heard:
            signal.raise_signal(heard[0])


def _start(scratch: Path) -> None:
    import ray

    # Unless its home folder has this file, Ray asks the cloud metadata services where it runs.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    (scratch / "token").write_text(secrets.token_hex(32))
    os.environ.update(
        _WORKER_ENVIRONMENT,
        RAY_AUTH_TOKEN_PATH=str(scratch / "token"),
        PYTHONUSERBASE=site.getuserbase(),
    )
    own = {"HOME": str(Path.home()), "TMPDIR": tempfile.gettempdir()}
    os.environ.update(dict.fromkeys(own, str(scratch)))  # for Ray's processes alone
    try:
        ray.init("local", include_dashboard=False, _temp_dir=str(scratch))
    finally:
        os.environ.update(own)


def _check_answers(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if "://" in address or not (parts.hostname and parts.port):
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except ValueError:
        raise WmoccError(
            f"Cannot join {address}. Give --address as HOST:PORT, from a node of that cluster; "
            "from elsewhere, use `ray job submit`."
        ) from None
    except OSError:
        raise WmoccError(
            f"No Ray cluster answers at {address}. Start it, or give --address local."
        ) from None
