from chancezero.evaluation.summaries import _board_lines, _mean


def test_only_the_rows_of_a_board_are_aligned():
    assert _board_lines("2 128/16 4") == ["  2 128", " 16   4"]
    for text in ("Day(left=0, hull=2, wind=2)", ""):
        assert _board_lines(text) == [text]


def test_a_loss_is_rounded_as_a_gain_is():
    for mean, text in ((12345.67, "12,346 +/- 8"), (-12345.67, "-12,346 +/- 8")):
        assert _mean({"mean": mean, "stderr": 8.25}) == text
