"""Japanese signs, dates and units. The cases are model-written and model-labelled."""

import pytest


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("会議は2025/03/14の10:30からです。", "会議は2025年3月14日の10時30分からです。"),
        ("3/20の7:00に起こします。", "3月20日の7時に起こします。"),
        ("砂糖を1/2カップ入れます。", "砂糖を2分の1カップ入れます。"),
        ("合計は￥1,200です。", "合計は1,200円です。"),
        ("気温は-3～5℃、風は10m/sです。", "気温はマイナス 3から5度、風は秒速10メートルです。"),
        ("残りは1.5GB、あと3-5日です。", "残りは1.5ギガバイト、あと3から5日です。"),
        ("確認コードは7305です。", "確認コードはナナ・サン・ゼロ・ゴーです。"),
        ("電話は03-1234-5678です。", "電話は03-1234-5678です。"),
    ],
)
def test_signs_become_words_and_digits_wait_for_their_counters(say, written, spoken):
    assert say(written, "ja") == say(list(written), "ja") == [spoken]
