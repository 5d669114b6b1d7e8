"""Turning faults of the machine into errors that name a remedy."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from pipelines.errors import RgbtError

_WRITABLE = "Check the permissions, or choose a writable folder with --workspace or --out."
_SPACE = "Free some space and run the same command again; finished work is kept."
_REMEDIES = {
    errno.ENOSPC: _SPACE,
    errno.EDQUOT: _SPACE,
    errno.EFBIG: _SPACE,
    errno.EROFS: _WRITABLE,
    errno.EACCES: _WRITABLE,
    errno.EPERM: _WRITABLE,
}
_OPENCV_LIBRARIES = ("libGL", "libglib", "libgthread", "libxcb", "libX")


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
        raise RgbtError(cause, _REMEDIES.get(error.errno or 0, "Check the path.")) from error
    except MemoryError as error:
        raise RgbtError("Out of memory.", "Close other programs, or use smaller inputs.") from error
    except ImportError as error:
        if any(library in str(error) for library in _OPENCV_LIBRARIES):
            raise RgbtError(
                f"OpenCV needs a system library that is missing ({error}).",
                "On Debian or Ubuntu: sudo apt-get install libgl1 libglib2.0-0",
            ) from error
        raise RgbtError(f"{error}.", "`rgbt doctor` lists what is installed and what to add.") from error
