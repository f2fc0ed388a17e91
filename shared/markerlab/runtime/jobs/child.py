"""The process that runs tasks. It has one computing thread and no database connection."""

import logging
import os
import resource
import threading
import time
from contextlib import suppress
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from pkgutil import resolve_name
from typing import Self, get_type_hints

from pydantic import BaseModel, JsonValue

from markerlab.contracts.problems import INTERNAL_ERROR, STORAGE_FULL, Problem, Refusal, problem_of
from markerlab.errors import UnusableData
from markerlab.runtime import disk
from markerlab.runtime.jobs.context import TaskContext
from markerlab.runtime.jobs.leases import Lease
from markerlab.runtime.logs import about, log_as_json
from markerlab.runtime.storage import Storage

logger = logging.getLogger("markerlab.task")

_NICENESS = 5  # so that requests are answered promptly while every core computes


class Reply(BaseModel):
    output: JsonValue = None
    problem: Problem | None = None
    crash: str | None = None  # worth another try
    cpu_seconds: float = 0.0

    @classmethod
    def of_failed_start(cls, error: Exception) -> Self:
        return cls(crash=f"its process could not start ({type(error).__name__}: {error})")


def call_task(name: str, arguments: JsonValue, context: TaskContext) -> BaseModel:
    function = resolve_name(name)
    arguments_type, *_ = get_type_hints(function).values()
    output: BaseModel = function(arguments_type.model_validate(arguments), context)
    return output


def _perform(lease: Lease, storage: Storage, memory_bytes: int) -> Reply:
    started = time.process_time()
    try:
        context = TaskContext(storage, lease.results, lease.scratch)
        with storage.watching():
            output = call_task(lease.function, lease.arguments, context)
        seconds = time.process_time() - started
        return Reply(output=output.model_dump(mode="json"), cpu_seconds=seconds)
    except (Refusal, UnusableData) as refusal:
        return Reply(problem=problem_of(refusal))
    except MemoryError:
        detail = (
            f"A task needed more than {memory_bytes / 2**30:.3g} GiB of memory. "
            "Use fewer samples or features, or raise MARKERLAB_TASK_MEMORY_BYTES."
        )
        return Reply(problem=Problem.of(507, "out_of_memory", detail))
    except OSError as error:
        logger.exception(
            "%s could not use the storage", lease.function, extra=about(job_id=lease.root_id)
        )
        if disk.is_full(error):
            return Reply(problem=STORAGE_FULL)
        return Reply(crash=f"the storage failed ({error.strerror or type(error).__name__})")
    except Exception:
        logger.exception("%s failed", lease.function, extra=about(job_id=lease.root_id))
        return Reply(problem=INTERNAL_ERROR)


def _exit_with_parent() -> None:
    """With the worker, or with the fork server, without which the worker could not stop it."""
    if worker := parent_process():
        fork_server = os.getppid()
        while worker.is_alive() and os.getppid() == fork_server:
            worker.join(0.5)
        os._exit(0)


def _set_up(memory_bytes: int) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.nice(_NICENESS)
    os.umask(0o077)
    log_as_json()
    # Not RLIMIT_AS, which would count memory-mapped datasets too.
    _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    # This is refused above the ceiling, and by macOS, which counts all of the address space.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, ceiling))


def main(connection: "Connection[Lease, Lease]", storage: Storage, memory_bytes: int) -> None:
    failure = None
    try:
        _set_up(memory_bytes)
    except Exception as error:
        failure = Reply.of_failed_start(error)
    with suppress(EOFError, ConnectionError):  # the slot has gone
        while True:
            lease = connection.recv()
            reply = failure or _perform(lease, storage, memory_bytes)
            connection.send_bytes(reply.model_dump_json().encode())
