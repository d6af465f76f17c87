"""Time and peak memory, with a process for each measurement."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


def timed(function, *arguments, **options):
    """The result, and the CPU seconds that it took."""
    began = time.process_time()
    return function(*arguments, **options), time.process_time() - began


def peak():
    """The most memory that this process has held, in MB. Linux counts it in kB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def alone(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
