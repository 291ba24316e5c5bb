"""Shares work among processes that start in the way that the argument names."""

import multiprocessing
import sys
from multiprocessing import shared_memory


def measure(count):
    return len(repr({str(number): [number] * (number % 90) for number in range(count)}))


def answer(name, queue):
    memory = shared_memory.SharedMemory(name)
    memory.buf[0] = 7
    queue.put(measure(100))
    sys.exit(3)


if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    with context.Pool(3, maxtasksperchild=2) as pool:
        print(pool.map(measure, range(0, 1200, 100), chunksize=1))
        pool.close()
        pool.join()
    memory, queue = shared_memory.SharedMemory(create=True, size=16), context.Queue()
    child = context.Process(target=answer, args=(memory.name, queue))
    child.start()
    print(queue.get())
    child.join()
    print(child.exitcode, memory.buf[0])
    memory.unlink()
