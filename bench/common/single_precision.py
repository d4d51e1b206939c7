"""Runs a benchmark's program in single precision.

GT4Py rejects several of ICON4Py's programs under FLOAT_PRECISION=single. So the program is exported
as text, in which every f64 becomes an f32.
"""

import re
from typing import Any

import gt4py.next as gtx
import numpy as np
from gt4py.next.type_system import type_specifications as ts

import stencild
from bench.common.cases import Case


class SingleCase(Case):
    def compile(self, program: Any, backend: Any, static_floats: bool = False) -> Any:
        static = {k: v for k, v in self.arguments.items() if isinstance(v, bool | np.integer)}
        text = stencild.export(program, offset_provider=self.offset_provider, **static)
        # A carry takes its type from its initial value.
        text = re.sub(r"(?<== )\d+\.\d+(?=[,)])", r"f32(\g<0>)", text)
        return stencild.compile(text.replace("f64", "f32"))

    def run(self, compiled: Any) -> None:
        everything = self.arguments | self.offset_provider
        compiled(*(everything[name] for name in compiled.parameters))

    def _make(self, name: str, type_: Any) -> Any:
        made = super()._make(name, type_)
        if isinstance(type_, ts.FieldType) and made.ndarray.dtype == np.float64:
            data = made.ndarray.astype(np.float32)
            return gtx.as_field(type_.dims, data, allocator=self._allocator)
        return float(made) if isinstance(made, np.float64) else made
