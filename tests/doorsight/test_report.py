import time

from device.store import counts
from tests.support.records import add_pass


def test_the_report_command(run, db, ada):
    assert "Nothing was counted" in run("report")
    counts.add_pass(db, "door", "Door", time.time(), 2)
    add_pass(db, "hit", ada, hit=True)
    rows = run("report", "--since", "2020-01-01 06:00", "--json")
    assert [(row["by"], row["hits"]) for row in rows] == [("total", 1), ("day", 1), ("camera", 1), ("list", 1)]
    assert all(words in run("report") for words in (">=0", "lower bound"))
    assert run("report", "--csv").startswith('\ufeff"by","name","passes"')
    assert "Give a day" in run("report", "--until", "yesterday", status=1)
