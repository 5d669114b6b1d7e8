"""The detector. Importing any module here loads PyTorch."""

import gc

# These imports make a million lasting objects, which the collector would spend seconds walking.
_collecting = gc.isenabled()
gc.disable()
try:
    from pipelines.models import backbones, openmmlab  # noqa: F401
finally:
    if _collecting:
        gc.enable()
