from device.store import statistics


def test_statistics(site, guard):
    now = site.hit.time
    for verdict in ("confirmed", "rejected", "rejected", "rejected"):
        guard.do(f"/hits/{site.copy_hit(3600)}/review", verdict=verdict)
    site.db.execute("DELETE FROM hits WHERE verdict = 'confirmed'")
    site.db.execute("DELETE FROM activity")
    site.db.execute("INSERT INTO activity (hour, camera_id, passes) VALUES (?, 'door', 3000)", [now // 3600 - 48])
    assert [hour.hits for hour in statistics.by_hour(site.db, now, 3)] == [0, 4, 1]
    week = statistics.last_week(site.db, now // 3600 * 3600)
    assert (week.rejected_share, week.false_alerts_a_day(2)) == (0.75, 3)
    assert "75%" in guard.read("/system")
