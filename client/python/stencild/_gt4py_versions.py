"""Warns if the installed GT4Py is untested, since the backend uses GT4Py's private names."""

import re
import warnings

import gt4py

# Keep these in agreement with pyproject.toml and docs/reference/compatibility.md.
OLDEST_TESTED = "1.2.1"
NEWEST_TESTED = "1.2.6"


def _release(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]


def is_tested(version: str) -> bool:
    return _release(OLDEST_TESTED) <= _release(version) <= _release(NEWEST_TESTED)


def warn_if_untested(version: str) -> None:
    if not is_tested(version):
        warnings.warn(
            f"stencild has been tested with GT4Py {OLDEST_TESTED} to {NEWEST_TESTED}, and this is "
            f"GT4Py {version}. It uses GT4Py's private names, so it may fail or give wrong "
            f"results. Install 'gt4py>={OLDEST_TESTED},<={NEWEST_TESTED}', or a newer stencild.",
            RuntimeWarning,
            stacklevel=2,
        )


warn_if_untested(gt4py.__version__)
