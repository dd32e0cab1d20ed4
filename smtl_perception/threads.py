"""The thread counts of OpenCV and BLAS, which belong to the whole process."""

import os


def limit_library_threads() -> None:
    """Keep OpenCV and BLAS from adding threads of their own, for the rest of the process's life.

    Only a program's entry point may call this, before it starts any thread: OpenCV crashes if its thread
    count changes while another thread is inside it.
    """
    # A BLAS that is loaded later, such as SciPy's own, reads this.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(0)
    threadpool_limits(1, user_api="blas")
