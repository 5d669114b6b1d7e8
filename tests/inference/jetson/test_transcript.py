import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.errors import InputError, RgbtError
from pipelines.inference.jetson.transcript import Transcript
from tests.jetson_stand_in import MADE_UP_LOG

WHOLE = f"""Welcome to the board
@rgbt format
1
@rgbt compatible
nvidia,tegra194
@rgbt power
@rgbt trtexec
found
@rgbt precision
fp16
@rgbt network abc
{MADE_UP_LOG}
@rgbt end"""


def read(text):
    transcript = Transcript(text, "result.txt")
    transcript.check_whole()
    transcript.check_board("xavier")
    return transcript.hardware(), transcript.row("abc")


def test_an_unknown_power_mode_is_called_so():
    hardware, row = read(WHOLE)
    assert (hardware["name"], row["median_ms"], row["p95_ms"]) == ("xavier, power mode unknown", 40, 42.5)


def test_a_result_that_went_through_mail():
    assert read(WHOLE.replace(" ", "\xa0")) == read(WHOLE)


def test_no_cut_of_a_result_is_accepted():
    for end in range(len(WHOLE)):
        with pytest.raises(InputError):
            read(WHOLE[:end])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{WHOLE}\n{WHOLE}", "several measurements"),
        (WHOLE.replace("abc", "abd"), "no measurement of this network"),
        (MADE_UP_LOG, "not the output of"),
    ],
)
def test_another_result_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.integers(0, WHOLE.count("\n")), max_size=3))
def test_lost_lines_give_the_true_figure_or_a_message(lost):
    try:
        _, row = read("\n".join(line for at, line in enumerate(WHOLE.split("\n")) if at not in lost))
    except RgbtError:
        return
    assert (row["median_ms"], row["backend"]) == (40, "trtexec fp16 (network only)")
