from datetime import datetime

import pytest

from device.base.periods import Period, day_and_time, parse_period
from models.errors import UserError

NOON = 1_801_396_800
"""2027-01-31, in UTC."""


@pytest.fixture(autouse=True)
def berlin(site_zone):
    site_zone("Europe/Berlin")


@pytest.mark.parametrize(
    "time", ["T13:00", " 13:00:00", "T12:00:00Z", "t12:00:00.000000000z", "T14:00+02:00", "T14:00 02:00", " 7:00-0500"]
)
def test_a_time_is_the_sites_unless_it_says_otherwise(time):
    assert parse_period(text := f"2027-01-31{time}", text) == Period(NOON, NOON)
    assert day_and_time(text) == ("2027-01-31", "13:00")


def test_a_day_counts_whole_and_a_bare_time_is_todays():
    assert parse_period("2027-01-31", "2027-01-31") == Period(NOON - 13 * 3600, NOON + 11 * 3600)
    short = parse_period("2027-03-28", "2027-03-28")
    assert short.until - short.since == 23 * 3600
    assert day_and_time("9:30") == (str(datetime.now().astimezone().date()), "09:30")


@pytest.mark.parametrize("text", ["03/04/2027", "2027-02-30", "2027-01-31T25:00", "0001-01-01", "1801396800", "now"])
def test_what_is_not_understood_is_named_with_what_would_be(text):
    with pytest.raises(UserError, match=f"Cannot use '{text}' for 'until'. Give a day such as"):
        parse_period(None, text)


def test_a_period_cannot_end_before_it_begins():
    with pytest.raises(UserError, match="ends before"):
        parse_period("2027-01-31T14:00", "2027-01-31T13:00")
