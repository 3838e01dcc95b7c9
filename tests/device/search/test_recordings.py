import multiprocessing
import os
import shutil
import signal
from dataclasses import replace

import numpy as np
import pytest

from device.recognition.matching.matcher import Matcher
from device.search.filmed import RECENT, FilmedSearch
from device.search.query import Query
from device.search.ranking import OTHERS, Passer
from device.search.recordings import Loss, Reader, Recording, find_recordings
from device.search.workers import Crew, Finished, in_order
from device.store.profiles import shipped_profile
from tests.support.faces import random_features


@pytest.fixture
def reader(models):
    return Reader(models, Matcher(models.embedder.model, 1, shipped_profile(models.embedder)))


@pytest.fixture
def two(doorway, tmp_path):
    return find_recordings([shutil.copyfile(doorway, tmp_path / name) for name in ("a.mp4", "b.mp4")])


def test_a_worker_that_dies_costs_only_its_file_and_a_gpu_stays_with_the_parent(reader, two):
    parent, embedder = os.getpid(), reader.models.embedder

    class OnlyHere:
        def run(self, images):
            assert os.getpid() == parent
            return embedder.network.run(images)

    def keep(recording, filmed):
        if recording == two[0]:
            os.kill(os.getpid(), signal.SIGKILL)
        return filmed.record.feature.tolist()

    gpu = replace(reader.models, runtime="tensorrt", embedder=replace(embedder, network=OnlyHere()))
    shares = []
    (_, loss), *found = in_order(two, Crew(replace(reader, models=gpu), keep).read(two, shares.append))
    assert (type(loss), loss.grave, "a.mp4 was cut short" in loss.text) == (Loss, True, True)
    assert found == list(in_order(two[1:], Crew(reader, keep).read(two[1:], lambda _: None)))
    assert (len(found), shares, shares[-1]) == (2, sorted(shares), pytest.approx(1))


def test_an_interruption_leaves_no_worker(reader, two):
    def interrupt(_share):
        assert multiprocessing.active_children()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(Crew(reader, lambda *_: None).read(two, interrupt))
    assert multiprocessing.active_children() == []


def test_however_long_a_recording_only_the_best_are_kept_each_with_its_companions(reader):
    rng, recording = np.random.default_rng(0), Recording("long.mp4")
    search = FilmedSearch(reader.models, reader.matcher, Query(random_features(rng, 1)[0]))
    scores = rng.uniform(-0.2, 0.3, 5 * RECENT).tolist()
    scores[100] = 0.8
    for number, score in enumerate(scores):
        search.add(recording, (Passer(str(number), "long.mp4", 4 * number, 4 * number + 2, 80, faces=[{}]), score))
    search.add(recording, (Passer("faceless", "long.mp4", 400, 401, 10), None))
    search.add(recording, Finished())
    ranking = search.ranking()
    assert [one.score for one in ranking.candidates] == sorted(scores, reverse=True)[: 1 + OTHERS]
    assert [one.id for one in ranking.candidates[0].companions] == ["99", "101"]
    assert (ranking.matches, ranking.searched, ranking.unsearched) == (1, len(scores), 1)
