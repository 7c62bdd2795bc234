"""The threads that help with a kernel."""

import multiprocessing
import threading
import time

import pytest

from evo.kernels.cpu.threads import share


def threads_of_a_kernel(threads=3):
    """Each waits for all the others, so no helper is called off."""
    everyone, found = threading.Barrier(threads, timeout=20), set()

    def kernel(queue):
        everyone.wait()
        found.add(threading.current_thread())

    share(kernel, threads=threads, jobs=threads, grain=1, job_cost=10**6)
    return found


def test_the_same_helpers_serve_whether_awake_or_asleep():
    first = threads_of_a_kernel()
    assert len(first) == 3 and threads_of_a_kernel() == first
    time.sleep(0.2)
    assert threads_of_a_kernel() == first


def test_idle_helpers_soon_leave_the_cores_alone():
    threads_of_a_kernel()
    time.sleep(0.2)
    before = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - before < 0.1


def test_a_helpers_error_reaches_the_caller_and_the_helper_lives_on():
    def kernel(queue):
        raise MemoryError

    with pytest.raises(MemoryError):
        share(kernel, threads=1, jobs=1, grain=1, job_cost=10**12)
    assert len(threads_of_a_kernel()) == 3


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_helpers_of_its_own():
    threads_of_a_kernel()
    child = multiprocessing.get_context("fork").Process(target=threads_of_a_kernel)
    child.start()
    child.join()
    assert child.exitcode == 0
