"""A hit's scene shows what the person wears, and no face but theirs."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from device.capture.video import Video
from device.recognition.faces.align import align
from device.recognition.faces.rects import window
from device.recognition.outcomes import Hit
from device.recognition.pipeline import Pipeline
from device.recognition.scan import scan
from device.recognition.templates.evidence import unit
from device.service.hit_picture import scene, with_bystanders
from device.store.pictures import jpeg
from models.detector import overlaps
from tests.device.recognition.test_pipeline import frames
from tests.support.clips import Walker, orl
from tests.support.faces import matcher_for

SKIN, DARK_SKIN, GREEN_LIGHT = (0.7, 0.8, 1), (0.25, 0.3, 0.42), (0.5, 1, 0.5)


def hits_in(pipeline, frames):
    return [one for one in scan(pipeline, frames) if isinstance(one, Hit)]


def bystanders(models, matcher, hit, picture):
    """Whom each other face of the frame matches in the picture, even given where its landmarks were."""
    stored = cv2.imdecode(np.frombuffer(jpeg(picture, 80), np.uint8), cv2.IMREAD_COLOR)
    found = [face for image in (hit.frame.image, stored) for face in models.detector.detect(image[None], 0.5)[0]]
    others = [face for face in found if overlaps(face.rect[None], hit.rect[None]).item() < 0.1]
    aligned = [align(stored, face.landmarks, models.embedder.model.layout) for face in others]
    matches = map(matcher.match, unit(models.embedder.embed(aligned))) if others else ()
    return [match.person if match.accepted else None for match in matches]


@pytest.mark.parametrize(
    ("tint", "place", "searched"),
    [
        (SKIN, (320, 270), False),
        (DARK_SKIN, (320, 270), False),
        (SKIN, (400, 150), False),
        (GREEN_LIGHT, (320, 270), True),
    ],
    ids=["in front", "darker", "behind the shoulder", "in another light"],
)
def test_the_coat_is_sharp_and_an_untracked_face_over_it_is_not(models, tint, place, searched):
    coat = np.tile(np.array([[(200, 60, 20)]] * 3 + [[(90, 200, 20)]] * 3, np.uint8), (40, 150, 1))
    subject, other = ((orl(*photo) * colour).astype(np.uint8) for photo, colour in (((5, 2), SKIN), ((2, 1), tint)))
    walkers = [
        Walker(picture, [(0, x, y, height), (1, x + 6, y, height)])
        for picture, x, y, height in ((coat, 320, 220, 240), (other, *place, 80), (subject, 320, 60, 90))
    ]
    matcher = matcher_for(models, {"listed": orl(5), "other": orl(2)})
    pipeline = Pipeline(models, matcher)
    pipeline.set_zone("door", [(0, 0), (1, 0), (1, 0.3), (0, 0.3)])
    [hit] = hits_in(pipeline, frames(walkers, 1))
    assert (hit.others, "other" in bystanders(models, matcher, hit, hit.frame.image)) == ([], True)
    picture = scene(with_bystanders(hit, models.detector) if searched else hit)
    assert not any(bystanders(models, matcher, hit, picture))
    chest = window(np.array([270, 150, 60, 40]), picture.shape)
    assert (picture[chest] == hit.frame.image[chest]).all()


@pytest.mark.slow
def test_in_a_real_crowd_nobody_else_can_be_matched_from_a_scene(models, eval_data):
    stills = {path.stem: cv2.imread(str(path)) for path in (eval_data / "doorway/stills").iterdir()}
    matcher = matcher_for(models, stills)
    with Video(eval_data / "doorway/video.mp4") as video:
        hits = hits_in(Pipeline(models, matcher), video)
    ways = {
        "unblurred": lambda hit: hit.frame.image,
        "as stored": lambda hit: scene(with_bystanders(hit, models.detector)),
        "with no face detected": lambda hit: scene(replace(hit, others=[])),
    }
    matched = {}
    for way, picture in ways.items():
        names = [(hit, set(bystanders(models, matcher, hit, picture(hit)))) for hit in hits]
        matched[way] = sum(len(found - {None, hit.match.person}) for hit, found in names)
    print(f"Bystanders matched in {len(hits)} scenes: {matched}")
    assert matched["unblurred"] > matched["as stored"] == matched["with no face detected"] == 0
