import pytest

from scolio.runtime import int8
from tests.runtime.agreement import assert_keeps_the_major_angle


def test_half_precision_keeps_the_major_angle():
    assert_keeps_the_major_angle("fp16")


@pytest.mark.skipif(not int8.SUPPORTED, reason="needs an x86 processor")
def test_int8_keeps_the_major_angle():
    """About as well as float32 does when a film loses one row of pixels."""
    assert_keeps_the_major_angle("int8", degrees=2)
