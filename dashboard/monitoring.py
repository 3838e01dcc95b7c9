"""For machines that watch the box: a probe that anyone may call, and metrics for Prometheus."""

import time
from collections.abc import Iterator
from typing import Any

from flask import Blueprint, Response
from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from dashboard.current import appliance, database
from dashboard.permissions import public, reviewer

blueprint = Blueprint("monitoring", __name__)


@blueprint.get("/healthz")
@public
def healthz() -> Response:
    """Only whether recognition is running: a stranger must not learn that a camera is down."""
    well = appliance().turning and not appliance().failed.is_set()
    return Response("ok\n" if well else "failing\n", 200 if well else 503, mimetype="text/plain")


@blueprint.get("/metrics")
@reviewer
def metrics() -> Response:
    registry = CollectorRegistry(auto_describe=False)
    ProcessCollector(registry=registry)
    registry.register(_Box())
    return Response(generate_latest(registry), content_type="text/plain; version=0.0.4; charset=utf-8")


class _Box(Collector):
    """It names cameras and destinations, and no person."""

    def collect(self) -> Iterator[Metric]:
        box, db = appliance(), database()
        health, ages = box.health(db), sorted(box.loop.frame_ages.copy())
        info = GaugeMetricFamily("doorsight_info", "What runs", labels=["runtime", "embedder", "calibration"])
        info.add_metric([health["runtime"], health["embedder"], health["calibration"]], 1)
        yield info
        recent = "SELECT count(*) FROM hits WHERE time > ?"
        for name, text, value in (
            ("inference_running", "1 while the inference loop turns", box.turning),
            (
                "frame_age_seconds",
                "95th percentile, from arrival to analysis",
                ages[len(ages) * 95 // 100] if ages else 0,
            ),
            ("faults", "Faults that have not cleared", len(health["faults"])),
            ("clock_synced", "1 while the clock is synchronised", health["clock_synced"]),
            ("broker_connected", "1 while alerts reach the broker", bool(box.publisher and not box.publisher.problem)),
            ("outbox_waiting", "Messages that the broker has yet to acknowledge", health["outbox"]["waiting"]),
            ("disk_free_bytes", "On the data folder's disk", health["disk"]["free_bytes"]),
            ("database_bytes", "The database file's size", box.folder.database.stat().st_size),
            ("watchlist_people", "People who can match", health["watchlist"]["people"]),
            ("hits_last_hour", "Hits in the last hour", db.execute(recent, [time.time() - 3600]).fetchone()[0]),
        ):
            yield GaugeMetricFamily(f"doorsight_{name}", text, value)
        for name, text, value in (
            ("passes", "Passes decided since the start", box.recorder.passes),
            ("records_dropped", "Records that the disk never got", health["disk"]["dropped_records"]),
            ("outbox_given_up", "Messages that were never delivered", health["outbox"]["given_up"]),
        ):
            yield CounterMetricFamily(f"doorsight_{name}", text, value)
        labels = ["camera", "name"]
        online = GaugeMetricFamily("doorsight_camera_online", "1 while it gives pictures", labels=labels)
        paused = GaugeMetricFamily("doorsight_camera_paused", "1 while an admin has paused it", labels=labels)
        fps = GaugeMetricFamily("doorsight_camera_fps", "Frames that arrive each second", labels=labels)
        dropped = CounterMetricFamily("doorsight_camera_frames_dropped", "Due, but overtaken", labels=labels)
        passes = GaugeMetricFamily("doorsight_camera_recent_passes", "The latest, up to 500", labels=labels)
        unjudged = GaugeMetricFamily(
            "doorsight_camera_unjudged_ratio", "Share of recent passes", labels=[*labels, "reason"]
        )
        for camera in health["cameras"]:
            values = [camera["id"], camera["name"]]
            online.add_metric(values, camera["status"] == "online")
            paused.add_metric(values, camera["status"] == "paused")
            fps.add_metric(values, camera["fps"])
            dropped.add_metric(values, camera["dropped_frames"])
            passes.add_metric(values, camera["passes"])
            for reason, share in camera["unjudged"].items():
                unjudged.add_metric([*values, reason], share)
        yield from (online, paused, fps, dropped, passes, unjudged)
        yield from _of_destinations(health["destinations"])


def _of_destinations(destinations: list[dict[str, Any]]) -> Iterator[Metric]:
    labels = ["destination", "name"]
    failing = GaugeMetricFamily("doorsight_destination_failing", "1 if its last attempt failed", labels=labels)
    waiting = GaugeMetricFamily("doorsight_destination_waiting", "Messages that it has yet to take", labels=labels)
    given_up = CounterMetricFamily("doorsight_destination_given_up", "Messages that it never took", labels=labels)
    for one in destinations:
        values = [one["id"], one["name"]]
        failing.add_metric(values, bool(one["problem"]))
        waiting.add_metric(values, one["waiting"])
        given_up.add_metric(values, one["given_up"])
    yield from (failing, waiting, given_up)
