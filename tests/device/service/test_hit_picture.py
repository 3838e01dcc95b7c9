"""A hit's scene shows what the person wears, and no face but theirs."""

import csv
from collections import Counter
from dataclasses import replace
from itertools import cycle

import av
import cv2
import numpy as np
import pytest

from device.capture.frame import Frame
from device.capture.video import Video
from device.recognition.faces.align import align
from device.recognition.faces.rects import window
from device.recognition.matching.gallery import Listed
from device.recognition.matching.matcher import Matcher
from device.recognition.outcomes import Hit
from device.recognition.pipeline import Pipeline
from device.recognition.scan import scan
from device.recognition.templates.evidence import unit
from device.service.hit_picture import scene, with_bystanders
from device.store.pictures import jpeg
from device.store.profiles import shipped_profile
from models.detector import overlaps
from tests.device.recognition.test_pipeline import frames
from tests.support.clips import Walker, orl
from tests.support.faces import matcher_for

SKIN, DARK_SKIN, GREEN_LIGHT, BLUE_LIGHT = (0.7, 0.8, 1), (0.2, 0.3, 0.52), (0.5, 1, 0.5), (1, 0.8, 0.6)
LIGHTS = {
    "day": np.eye(3),
    "dim": np.eye(3) / 4,
    "blue": np.diag((1.2, 0.8, 0.5)),
    "orange": np.diag((0.3, 0.8, 1.2)),
    "no colour": np.full((3, 3), 1 / 3),
}


@pytest.fixture(scope="module")
def matcher(models):
    return matcher_for(models, {"listed": orl(5), "other": orl(2)})


def frame_of(image):
    return Frame("door", 0, 0, av.VideoFrame.from_ndarray(image, "bgr24"))


def as_kept(picture):
    return cv2.imdecode(np.frombuffer(jpeg(picture, 80), np.uint8), cv2.IMREAD_COLOR)


def hits_in(pipeline, frames):
    return [one for one in scan(pipeline, frames) if isinstance(one, Hit)]


def bystanders(models, matcher, hit, picture):
    """Whom each other face of the frame matches in the picture, even given where its landmarks were."""
    stored = as_kept(picture)
    found = [face for image in (hit.frame.image, stored) for face in models.detector.detect(image[None], 0.5)[0]]
    others = [face for face in found if overlaps(face.rect[None], hit.rect[None]).item() < 0.1]
    aligned = [align(stored, face.landmarks, models.embedder.model.layout) for face in others]
    matches = map(matcher.match, unit(models.embedder.embed(aligned))) if others else ()
    return [match.person if match.accepted else None for match in matches]


@pytest.mark.parametrize(
    ("own", "tint", "place", "searched"),
    [
        (SKIN, SKIN, (320, 270), False),
        (SKIN, DARK_SKIN, (320, 270), False),
        (np.multiply(SKIN, BLUE_LIGHT), np.multiply(DARK_SKIN, BLUE_LIGHT), (320, 270), False),
        (SKIN, SKIN, (400, 150), False),
        (SKIN, GREEN_LIGHT, (320, 270), True),
    ],
    ids=["in front", "darker", "darker in blue light", "behind the shoulder", "in another light"],
)
def test_the_coat_is_sharp_and_an_untracked_face_over_it_is_not(models, matcher, own, tint, place, searched):
    coat = np.tile(np.array([[(200, 60, 20)]] * 3 + [[(90, 200, 20)]] * 3, np.uint8), (40, 150, 1))
    subject, other = ((orl(*photo) * colour).astype(np.uint8) for photo, colour in (((5, 2), own), ((2, 1), tint)))
    walkers = [
        Walker(picture, [(0, x, y, height), (1, x + 6, y, height)])
        for picture, x, y, height in ((coat, 320, 220, 240), (other, *place, 80), (subject, 320, 60, 90))
    ]
    pipeline = Pipeline(models, matcher)
    pipeline.set_zone("door", [(0, 0), (1, 0), (1, 0.3), (0, 0.3)])
    [hit] = hits_in(pipeline, frames(walkers, 1))
    assert (hit.others, "other" in bystanders(models, matcher, hit, hit.frame.image)) == ([], True)
    picture = scene(with_bystanders(hit, models.detector) if searched else hit)
    assert not any(bystanders(models, matcher, hit, picture))
    chest = window(np.array([270, 150, 60, 40]), picture.shape)
    assert (picture[chest] == hit.frame.image[chest]).all()


def test_with_no_colour_the_body_shows_a_belt_and_no_detail():
    image = np.full((450, 800, 3), 200, np.uint8)
    image[:, ::2], image[200:216] = 160, 0
    picture = scene(Hit(None, None, 0, image, frame_of(image), np.array([385.0, 60, 30, 40]), []))[..., 0]
    assert picture[208, 400] < 60 < 170 < picture[190, 400]
    assert np.ptp(picture[130:170, 380:420]) < 20


@pytest.fixture(scope="module")
def crowd(models, eval_data):
    stills = {path.stem: cv2.imread(str(path)) for path in (eval_data / "doorway/stills").iterdir()}
    matcher = matcher_for(models, stills)
    with Video(eval_data / "doorway/video.mp4") as video:
        return matcher, hits_in(Pipeline(models, matcher), video)


def ways(models):
    return {
        "unblurred": lambda hit: hit.frame.image,
        "as stored": lambda hit: scene(with_bystanders(hit, models.detector)),
        "with no face detected": lambda hit: scene(replace(hit, others=[])),
    }


@pytest.mark.slow
def test_in_a_real_crowd_nobody_else_can_be_matched_from_a_scene(models, crowd):
    (matcher, hits), matched = crowd, {}
    for way, picture in ways(models).items():
        names = [(hit, set(bystanders(models, matcher, hit, picture(hit)))) for hit in hits]
        matched[way] = sum(len(found - {None, hit.match.person}) for hit, found in names)
    print(f"Bystanders matched in {len(hits)} scenes: {matched}")
    assert matched["unblurred"] > matched["as stored"] == matched["with no face detected"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("group", ["Black", "Indian", "White"])
def test_a_face_on_the_body_cannot_be_matched_in_any_light(models, eval_data, crowd, group):
    """The last of each group's photos, since the first ones served to choose the rule."""
    with (eval_data / "fairface/labels.csv").open() as labels:
        files = [row["file"] for row in csv.DictReader(labels) if row["race"] == group][::-1]
    photos = (cv2.resize(cv2.imread(str(eval_data / "fairface" / file)), (128, 128)) for file in files)
    found = ((one, models.detector.detect(np.pad(one, ((64,), (64,), (0,)))[None], 0.5)[0]) for one in photos)
    faces = ((photo, detected[0].landmarks - 64) for photo, detected in found if detected)
    matcher, matched = Matcher(models.embedder.model, 1, shipped_profile(models.embedder)), Counter()

    def feature(picture, landmarks):
        return unit(models.embedder.embed([align(as_kept(picture), landmarks, models.embedder.model.layout)]))[0]

    for hit, (photo, landmarks), size in zip(crowd[1], faces, cycle((1.2, 1.7, 2.5))):
        image, (x, y, width, height) = hit.frame.image.copy(), hit.rect
        side = int(width * size)
        chest = x + width / 2 - side / 2, y + height * 2.2
        left, top = np.minimum(chest, np.subtract(hit.frame.size, side)).astype(int)
        image[top : top + side, left : left + side] = cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA)
        placed = landmarks * side / 128 + (left, top)
        matcher.update([Listed("pasted", feature(photo, landmarks))])
        for light, mix in LIGHTS.items():
            lit = replace(hit, frame=frame_of(cv2.transform(image, mix)))
            for way, picture in ways(models).items():
                matched[way, light] += matcher.match(feature(picture(lit), placed)).accepted
    print(f"Of {len(crowd[1])} faces, {group}: {dict(matched)}")
    assert {key for key, count in matched.items() if count} == {("unblurred", light) for light in LIGHTS}
