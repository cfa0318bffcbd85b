from tests.runtime.agreement import assert_keeps_the_major_angle


def test_half_precision_keeps_the_major_angle():
    assert_keeps_the_major_angle("fp16")
