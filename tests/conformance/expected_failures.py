"""The tests of GT4Py's suite that are known to fail on stencild, listed by missing feature.

Each test must fail, and must raise the exception that is given here.
"""

import dataclasses

import stencild


@dataclasses.dataclass(frozen=True)
class Failure:
    feature: str
    tests: list[str]
    raises: type[Exception] = stencild.ProgramError


EXPECTED_FAILURES = [
    Failure(
        "GT4Py's front end refuses an output with a local dimension",
        ["test_external_local_field::test_write_local_field"],
        raises=ValueError,
    ),
    Failure("explicit temporaries", ["test_temporaries::test_temporaries"]),
    Failure(
        "offsets that are not tables",
        ["test_strided_offset_provider::test_strided_offset_provider"],
    ),
    Failure(
        "lists of lists",
        [
            "test_with_toy_connectivity::test_shift_sparse_input_field",
            "test_with_toy_connectivity::test_shift_sparse_input_field2",
        ],
    ),
    Failure(
        "the neighbours of a lifted stencil",
        ["test_with_toy_connectivity::test_sparse_shifted_stencil_reduce"],
    ),
    Failure(
        "one reduction over two local dimensions",
        ["test_with_toy_connectivity::test_sparse_input_field_v2v"],
    ),
]
