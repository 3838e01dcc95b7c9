import numpy as np
import pytest
from PIL import features

from device.review import lettering as module
from device.review.annotation import draw
from device.review.lettering import lettering

NO_FONT_HAS = "\U0010fffd"


@pytest.mark.parametrize("name", ["José", "Łukasz", "王伟", "محمد علي", "Zoe\u0308", NO_FONT_HAS])
def test_no_letter_of_a_name_is_a_box(name):
    text, font = lettering(name)
    box = bytes(font.getmask(NO_FONT_HAS))
    assert text.strip()
    assert all(bytes(font.getmask(letter)) != box for letter in text.replace(" ", ""))
    image = np.zeros((100, 200, 3), np.uint8)
    draw(image, np.array([10, 40, 30, 30]), name)
    assert len(np.unique(image[18:38, 12:30, 2])) > 2


def test_a_name_keeps_its_script_where_a_font_has_it():
    assert [lettering(name).text for name in ("José", "Łukasz", "محمد")] == ["José", "Łukasz", "محمد"]
    font = lettering("محمد").font
    assert font.getlength("محمد") < sum(map(font.getlength, "محمد"))  # joined


def test_otherwise_it_is_spelt_in_latin_letters(monkeypatch):
    monkeypatch.setattr(features, "check", lambda _: False)
    assert [lettering(name).text for name in ("Łukasz", "محمد")] == ["Łukasz", "mhmd"]
    monkeypatch.setattr(module, "_installed", list)
    assert [lettering(name).text for name in ("Łukasz", "王伟")] == ["Lukasz", "WangWei"]
