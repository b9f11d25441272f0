"""Chooses the kernel set: the fastest that runs here, or the one named by FASTWV_KERNEL."""

import os


cdef extern from "kernels.h" nogil:
    const fwv_kernels *const *fwv_supported_kernels()


cdef const fwv_kernels *const *_supported = fwv_supported_kernels()
cdef const fwv_kernels *_active = NULL


cdef const fwv_kernels *active_kernels() except NULL:
    if _active == NULL:  # Not on import, where the command line could not report a wrong name.
        select(os.environ.get("FASTWV_KERNEL", "").strip().lower() or supported()[0])
    return _active


def supported():
    """The names of the kernel sets that this processor can run, fastest first."""
    names = []
    while _supported[len(names)] != NULL:
        names.append(_supported[len(names)].name.decode())
    return names


def active():
    """The name of the kernel set in use."""
    return active_kernels().name.decode()


def select(name):
    """Use the named set from now on. Work already under way keeps the set it began with."""
    global _active
    names = supported()
    if name not in names:
        raise ValueError(
            f"FASTWV_KERNEL={name!r} is not a kernel set that this processor can run; "
            f"choose from {', '.join(names)}"
        )
    _active = _supported[<int>names.index(name)]
