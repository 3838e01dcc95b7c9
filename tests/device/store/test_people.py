"""Search and lists."""

import pytest

from device.store import hit_search, lists, people
from device.store.people import Details
from models.errors import UserError
from tests.device.watchlist.parts import add_hit
from tests.support.database import open_database


def test_search_ignores_case_accents_and_word_order(db):
    staff = lists.add(db, "staff", False, "tester")
    people.add(db, "Zoë_Müller", "tester", Details("STAFF", "B-17"))
    for name in ("émile", "Adam", "Fay"):
        people.add(db, name, "tester")

    def names(*args, **options):
        return [person.name for person in people.search(db, *args, **options).people]

    assert names("muller ZOE") == names("b-17") == names(list_id=staff) == ["Zoë_Müller"]
    assert names("%") == names("adam", staff) == []
    assert names(size=3) == ["Adam", "émile", "Fay"]
    assert names(size=3, page=2) == names(size=3, page=10**30) == ["Zoë_Müller"]


def test_lists(db):
    lists.add(db, "Équipe", True, "tester")
    ada = people.add(db, "Ada", "tester", Details("équipe"))
    lists.edit(db, "ÉQUIPE", "tester", name="staff", alerts=False)
    assert (people.get(db, ada).list, people.get(db, ada).alerts) == ("staff", False)
    for message, edit in {
        "already a list": lambda: lists.add(db, "Staff", True, "tester"),
        "not empty": lambda: lists.remove(db, "staff", "tester"),
        "first list": lambda: lists.remove(db, "watchlist", "tester"),
        "watchlist, staff": lambda: people.edit(db, ada, "tester", list="stuff"),
    }.items():
        with pytest.raises(UserError, match=message):
            edit()


FOUND_BY = {
    "Łukasz Wałęsa": ["lukasz", "ŁUKASZ walesa"],
    "Søren Kjær": ["soren", "kjaer", "Søren"],
    "Niamh O’Brien": ["obrien", "O'Brien", "o brien", "O´Brien"],
    "Zoë Åberg": ["Åberg, Zoë", "aberg,zoe", "Åberg , Zoë", "(zoe)"],
    "王 伟": ["王伟", "伟", "王\u3000伟"],
    "김 민준": ["김민준", "민준"],
    "Anne-Marie Đặng": ["annemarie", "anne marie dang", "Anne–Marie"],
    "Jean Luc Yıldız": ["jean-luc", "yildiz"],
    "J.R.R. Þórðarson": ["jrr", "J. R. R. thordarson"],
}


def test_names_are_found_as_people_type_them_among_people_and_hits(db):
    for name in FOUND_BY:
        add_hit(db, name, people.add(db, name, "tester"), None, name)
    for name, searches in FOUND_BY.items():
        for words in searches:
            assert [person.name for person in people.search(db, words).people] == [name], words
            assert [hit.name for hit in hit_search.find(db, hit_search.HitFilter(name=words), 9)] == [name], words


def test_the_search_keys_of_an_older_database_are_made_again(db, folder):
    people.add(db, "Łukasz O'Brien", "tester")
    db.execute("UPDATE people SET folded = lower(name)")
    db.execute("DELETE FROM _sqlite_migrations WHERE name = 'm21_search_keys'")
    with open_database(folder) as upgraded:
        assert people.search(upgraded, "lukasz obrien").total == 1


def test_no_name_captures_what_is_meant_for_an_id(db):
    lists.edit(db, lists.FIRST, "tester", name="Barred")
    other = lists.add(db, "watchlist", False, "tester")
    ada = people.add(db, "Ada", "tester")
    assert people.edit(db, ada, "tester", reason="Trespass").list == "Barred"
    assert lists.id_of(db, "WATCHLIST") == other
    with pytest.raises(UserError, match="Give 'WATCHLIST' or 'Barred'"):
        lists.unambiguous(db, "watchlist", exactly=True)
    people.add(db, ada, "tester")
    assert people.find(db, ada).name == "Ada"


def test_an_error_shows_no_id_that_the_user_cannot_use(db, ada):
    lists.remove(db, gone := lists.add(db, "staff", False, "tester"), "tester")
    for attempt in (lambda: people.edit(db, ada, "tester", list=gone), lambda: people.find(db, gone)):
        with pytest.raises(UserError, match=r"removed|erased") as caught:
            attempt()
        assert gone not in str(caught.value)
