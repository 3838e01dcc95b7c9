"""ID cards on scanned pages."""

import cv2
import numpy as np
import pytest

from device.recognition.faces.in_photos import cut_out, detect_faces, unfit
from device.store.pictures import as_stored
from device.watchlist.choice import SeveralFaces, choose
from device.watchlist.photo_files import Unusable
from tests.device.watchlist.pictures import astronaut
from tests.support.clips import orl


def chosen_face(*arguments):
    return choose(*arguments).crop


def card(portrait):
    """At 200 dpi, with a faint copy of the portrait and lines printed across both."""
    image = np.full((425, 675, 3), (235, 225, 205), np.uint8)
    image[120:340, 30:210] = cv2.resize(portrait, (180, 220))
    image[280:390, 550:640] = cv2.resize(portrait, (90, 110)) // 2 + 110
    cv2.putText(image, "IDENTITY CARD", (230, 90), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (30, 30, 30), 2)
    image[::9] = (200, 180, 160)
    return image


def page(*cards):
    image = np.full((2339, 1654, 3), 248, np.uint8)
    for number, one in enumerate(cards):
        image[70 : 70 + one.shape[0], 70 + 800 * number :][:, : one.shape[1]] = one
    for y in range(900, 1400, 50):
        cv2.putText(image, "Seen, and a true copy. " * 4, (90, y), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (20, 20, 20), 2)
    return image


def likeness(crop, portrait):
    """Near 1 only for the same picture, the same way up."""
    first, second = (
        cv2.resize(around(one)[..., 1], (12, 12), interpolation=cv2.INTER_AREA) for one in (crop, portrait)
    )
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def around(crop):
    (left, top), (right, bottom) = crop.landmarks.min(axis=0).astype(int), crop.landmarks.max(axis=0).astype(int)
    return crop.image[top - (bottom - top) // 3 : bottom, left:right]


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("lay", [page, lambda card: card], ids=["page", "alone"])
def test_a_card_enrols_any_way_up(models, lay, turns):
    portrait = orl(turns + 1)
    crop = chosen_face(models.detector, np.ascontiguousarray(np.rot90(lay(card(portrait)), turns)))
    assert unfit(crop) is None
    assert likeness(crop, chosen_face(models.detector, portrait)) > 0.7


def test_two_cards_are_a_choice_from_the_left(models):
    scan = page(np.rot90(card(orl(1))), np.rot90(card(orl(3)), 2))
    with pytest.raises(SeveralFaces) as caught:
        chosen_face(models.detector, scan)
    assert likeness(chosen_face(models.detector, scan, 0), chosen_face(models.detector, orl(1))) > 0.7
    assert any(likeness(one, chosen_face(models.detector, orl(3))) > 0.7 for one in caught.value.choices[1:])


def test_a_page_without_a_face_is_refused(models):
    with pytest.raises(Unusable, match="no face"):
        chosen_face(models.detector, page(card(np.full((9, 9, 3), 90, np.uint8))))


def test_an_ordinary_photo_is_searched_again_only_for_smaller_faces(models, monkeypatch):
    photo, detector, searched = np.ascontiguousarray(np.asarray(astronaut())[..., ::-1]), models.detector, []
    detect = detector.detect
    monkeypatch.setattr(
        detector, "detect", lambda images, least: searched.append(images.shape) or detect(images, least)
    )
    plain = as_stored(cut_out(detector, photo, detect_faces(detector, photo)[0]))
    once = list(searched)
    assert chosen_face(detector, photo).picture == plain.picture
    assert len(searched) == 2 * len(once) + 1
