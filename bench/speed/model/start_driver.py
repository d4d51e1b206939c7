"""Run ICON4Py's driver to the end of its first step. Print the time and a digest of its state.

The first argument is "remembering", "plain", or "imports" to stop before the driver starts. The
others are the driver's own.
"""

import hashlib
import importlib
import json
import os
import sys
import time
from typing import Any

from gt4py.next.ffront import decorator

import stencild.icon4py


def main() -> None:
    mode = sys.argv.pop(1)
    if mode == "plain":
        # With this undone, GT4Py is as it would be without stencild's changes.
        cls: Any
        for cls in (decorator.Program, decorator.FieldOperator):
            cls.with_backend = cls.with_backend.__wrapped__
    else:
        stencild.icon4py._shorten_the_start()
    stencild.icon4py.register()
    app = importlib.import_module("icon4py.model.driver.main").app
    driver = importlib.import_module("icon4py.model.driver.driver").Icon4pyDriver
    step = driver._integrate_one_time_step

    def step_and_exit(self: Any, **states: Any) -> None:
        step(self, **states)
        end, state = time.time(), states["prognostic_states"].current
        fields = (state.vn, state.w, state.rho, state.exner, state.theta_v)
        digest = hashlib.sha256(b"".join(each.asnumpy().tobytes() for each in fields)).hexdigest()
        print(json.dumps({"end": end, "state": digest}), flush=True)
        os._exit(0)

    driver._integrate_one_time_step = step_and_exit
    if mode != "imports":
        app()


if __name__ == "__main__":
    main()
