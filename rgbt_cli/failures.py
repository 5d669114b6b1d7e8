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


class Interrupted(RgbtError):
    exit_status = 130


def _from_system(error: OSError) -> RgbtError:
    cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    return RgbtError(cause, _REMEDIES.get(error.errno or 0, "Check the path."))


def _full_disk_behind(error: BaseException | None) -> OSError | None:
    while error and not (isinstance(error, OSError) and _REMEDIES.get(error.errno or 0) is _SPACE):
        error = error.__context__
    return error  # type: ignore[return-value]


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError, RgbtError:
        raise
    except KeyboardInterrupt:
        raise Interrupted("Interrupted.", "Run the same command again; finished work is kept.") from None
    except OSError as error:
        raise _from_system(error) from error
    except MemoryError as error:
        raise RgbtError("Out of memory.", "Close other programs, or use smaller inputs.") from error
    except ImportError as error:
        if any(library in str(error) for library in _OPENCV_LIBRARIES):
            raise RgbtError(
                f"OpenCV needs a system library that is missing ({error}).",
                "On Debian or Ubuntu: sudo apt-get install libgl1 libglib2.0-0",
            ) from error
        raise RgbtError(f"{error}.", "`rgbt doctor` lists what is installed and what to add.") from error
    except Exception as error:
        # A library that could not write often fails again, in its own words, while it closes the file.
        if full := _full_disk_behind(error):
            raise _from_system(full) from error
        raise
