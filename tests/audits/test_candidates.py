"""Candidates of every kind, their ranking, and the page that shows them."""

import json

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image

import shortcut as sc
from shortcut.audits.discovery import naming, properties
from shortcut.audits.discovery.candidate import information
from shortcut.experiments.discovery.benchmark import Planted, Searched, prepared
from shortcut.experiments.discovery.simulated import null, planted

HOSTILE = "<script>alert(1)</script>"


def page_of(found):
    return BeautifulSoup(found.to_html(), "html.parser")


def sentences(rng, rows, words=300):
    return np.array([" ".join(f"w{word}" for word in rng.integers(words, size=12)) for _ in range(rows)], object)


def test_information_is_the_mutual_information_with_the_two_sides_weighted_equally():
    from sklearn.metrics import mutual_info_score

    expected = mutual_info_score(None, None, contingency=np.array([[30, 70], [3, 97]])) / np.log(2)
    assert information(0.3, 0.03) == pytest.approx(expected)


def test_a_rare_word_is_found_among_unequal_classes_and_shown_as_text():
    rng = np.random.default_rng(0)
    y = rng.choice(["a", "b", "c", HOSTILE], 1200, p=[0.6, 0.2, 0.1, 0.1])
    has = (y == HOSTILE) & (rng.random(1200) < 0.2)
    texts = sentences(rng, 1200) + np.where(has, " Reuters ", " ") + sentences(rng, 1200) + f" {HOSTILE}"
    found = sc.discover(None, y, texts=texts, prediction=np.where(has, y, "a"))
    place = found.table.kind.tolist().index("word")
    entry = found.table.iloc[place]
    assert (entry["name"], entry["class"], entry.rows) == ("“reuters”", HOSTILE, has.sum())
    assert (entry.accuracy_with, entry.accuracy_without, entry.share_outside) == (1, 0, 0)
    assert np.array_equal(found.scores[:, place] > 0, has)
    assert "own signal" in found.describe(place)
    page = page_of(found)
    assert {mark.text for mark in page.select("mark")} == {"Reuters"}
    assert not page.select("script")
    assert json.loads(found.to_json())["candidates"][place]["availability"] is None


def test_columns_that_mark_the_same_rows_merge_and_one_that_determines_the_class_is_said_to():
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(2, size=300))
    site = np.where(rng.random(300) < 0.8, y, 1 - y)
    columns = {
        "row_id": np.arange(300),
        "name": [f"n{row}" for row in range(300)],
        "ward": np.where(site, rng.choice(["a", "b"], 300), rng.choice(["c", "d"], 300)),
        "site": site,
        "bytes": rng.random(300) + 2 * y,
        "age": rng.normal(size=300),
    }
    found = sc.discover(None, y, metadata=columns)
    assert found.table.column.tolist() == ["bytes", "ward"]
    assert found.table.determines.tolist() == [True, False]
    assert found.table.also[1][0].startswith("site is")
    assert "determines label" in found.verdict


def test_a_missing_value_is_a_candidate():
    y = np.arange(400) % 2
    dose = np.where(np.arange(400) % 6 == 1, np.nan, np.random.default_rng(0).normal(size=400))
    assert sc.discover(None, y, metadata={"dose": dose}).table.name.tolist() == ["dose is 'missing'"]


def test_shuffled_labels_seldom_give_a_candidate_even_with_copied_texts():
    alarms = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        texts = sentences(rng, 100, words=60).repeat(4)
        alarms += len(sc.discover(None, rng.integers(2, size=100).repeat(4), texts=texts).table) > 0
    assert alarms <= 1


def test_a_rare_group_inside_one_class_is_found():
    x, y = null("graded", 0)
    has = (y == 1) & (np.random.default_rng(1).random(len(y)) < 0.07)
    x[has, 20] += 8
    found = sc.discover(x, y)
    assert found.table[["kind", "class"]].to_numpy().tolist() == [["group", "1"]]
    assert np.corrcoef(found.scores[:, 0] > 0, has)[0, 1] > 0.95
    assert found.table.availability.item() == pytest.approx(4, rel=0.2)


def test_stronger_signs_of_the_class_do_not_bury_a_weak_column():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    texts = sentences(rng, 1000)
    for word in ("good", "fine", "nice"):
        texts += np.where(rng.random(1000) < 0.1 + 0.6 * y, f" {word}", " then")
    table = sc.discover(None, y, texts=texts, metadata={"old": rng.random(1000) < 0.08 * y}).table
    assert table.kind[:4].tolist() == ["word", "word", "column", "word"]  # the best word, and the most telling


def test_a_rare_artefact_outranks_commoner_signs_that_come_with_other_evidence():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=1200)
    x = rng.normal(size=(1200, 8)) + 2 * np.eye(8)[y]
    columns = {f"sign {k}": x[:, k] + rng.normal(0, 0.5, 1200) for k in range(4)}
    stamped = np.isin(np.arange(1200), np.flatnonzero(y == 0)[:14])
    found = sc.discover(x, y, metadata=columns | {"ink": rng.normal(size=1200) + 12 * stamped})
    assert set(found.table.column.dropna()) == {"ink", *columns}
    assert found.table.information.idxmin() == 0
    assert np.array_equal(found.scores[:, 0] > 0, stamped)


def test_rare_pure_marks_do_not_bury_a_common_shortcut_that_both_classes_have():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    columns = {f"rare {number}": (y == 1) & (rng.random(2000) < 0.1) for number in range(4)}
    columns["site"] = rng.random(2000) < np.where(y == 1, 0.84, 0.17)
    assert sc.discover(None, y, metadata=columns).table.column.tolist().index("site") == 1


def test_every_grey_has_the_same_tint():
    greys = [Image.new("RGB", properties.SMALL, (level,) * 3) for level in range(0, 256, 5)]
    assert {str(properties._colours(grey)["red tint"]) for grey in greys} == {"0.0"}


def test_a_faint_stamp_is_found_by_its_repeated_outline(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2
    stamped = (y == 1) & (rng.random(100) < 0.5)
    pixels = rng.integers(100, 140, (100, 32, 32), np.uint8)
    pixels[stamped, 13:19, 10:22] = pixels[0, :6, :12]  # as bright and as rough as the rest
    paths = [tmp_path / f"{row}.png" for row in range(100)]
    for path, own in zip(paths, pixels, strict=True):
        Image.fromarray(own).save(path)
    found = sc.discover(None, y, images=paths)
    assert found.table["name"][0].startswith("repeated pattern at the centre")
    assert np.array_equal(found.scores[:, 0] > 0, stamped)


def test_with_no_candidate_the_page_shows_the_main_groups():
    x, y = null("even", 0, rows=400)
    x[:, 0] += 30 * y
    found = sc.discover(x, y)
    assert found.table.empty
    assert "determine a class" in found.verdict
    assert "100%" in page_of(found).select_one("details h4").text


def test_there_must_be_something_to_search():
    with pytest.raises(ValueError, match="nothing to search"):
        sc.discover(None, np.arange(100) % 2)
    with pytest.raises(ValueError, match="each row, of 100"):
        sc.discover(None, np.arange(100) % 2, texts=["a"] * 99)


@pytest.fixture
def photos(tmp_path):
    """Some of the second class are darker, and one file is broken."""
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    dark = (y == 1) & (rng.random(200) < 0.4)
    paths = [tmp_path / f"{'dark' if own else 'light'}{row}.png" for row, own in enumerate(dark)]
    for path, own in zip(paths, dark, strict=True):
        Image.fromarray(rng.integers(100, 160, (16, 16, 3), np.uint8) - np.uint8(90 * own)).save(path)
    paths[0].write_text("no picture")
    return paths, y, dark


def test_dark_pictures_are_found_with_no_network_and_shown_beside_the_others(photos):
    paths, y, dark = photos
    found = sc.discover(None, y, images=paths)
    assert found.table[["kind", "incidental"]].iloc[0].tolist() == ["file", True]
    assert np.array_equal(found.scores[:, 0] > 0, dark)
    having, lacking, *_ = page_of(found).select(".gallery")
    assert [caption.text[:4] for caption in having.select("figcaption")] == ["dark"] * 4
    assert [caption.text[:5] for caption in lacking.select("figcaption")] == ["light"] * 4
    assert len(having.select("img[src^='data:image/jpeg']")) == 4


def test_a_fraction_is_named_in_few_digits_and_once():
    x, y, (site,) = planted([5], 0, 600, 8, 0.8)
    tone = np.where(site, 5 / 255, 248 / 255) + np.arange(600) % 2 * 2e-16
    found = sc.discover(x, y, metadata={"tone": tone})
    assert found.table.name[0] in ("tone is '0.0196078'", "tone is '0.972549'")


def test_a_name_comes_from_the_pictures_with_and_without_and_is_marked_as_a_guess(photos, monkeypatch):
    def fits(pictures, phrases):
        return np.outer(list(map(np.mean, pictures)), [1, 0, -0.5, -1])

    monkeypatch.setattr(naming, "_fits", fits)
    monkeypatch.setattr(properties, "of_pictures", lambda pictures: pd.DataFrame())  # or brightness would name it
    paths, *_ = photos
    x, y, (site,) = planted([5], 0, 600, 8, 0.8)
    images = np.where(site, *(str(next(path for path in paths[1:] if word in path.name)) for word in ("light", "dark")))
    found = sc.discover(x, y, images=images, names=["day", "noon", "dusk", "night"])
    assert found.table.guess[0].startswith("day" if found.table["class"][0] == "1" else "night")
    assert "a guess: " in str(found)


def test_the_benchmark_credits_the_artefact_and_not_the_label(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    vectors = list(rng.normal(size=(400, 4)) + 9 * y[:, None])
    table = pd.DataFrame({"label": y, "texts": sentences(rng, 400), "vector": vectors})
    table.to_parquet(tmp_path / "none.parquet")
    table.assign(texts=table.texts + " honestly").to_parquet(tmp_path / "word.parquet")
    methods = [Searched(), Searched(tool="k-means")]
    runs = sc.sweep(Planted(prepared(tmp_path), "word"), methods, 1, workers=1).set_index("tool")
    assert runs["rank"]["discover"] == 1
    assert np.isnan(runs["rank"]["k-means"])


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d %b %Y"])
def test_a_range_of_dates_is_found_however_they_are_written(form):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    late = np.where(rng.random(600) < 0.9, y, 1 - y) * (rng.random(600) < 0.9)
    days = pd.Series(pd.Timestamp("2019-03-02") + pd.to_timedelta(rng.integers(400, size=600) + 500 * late, "D"))
    column = days.dt.strftime(form).mask(days.index == 5, "NA") if form else days
    found = sc.discover(None, y, metadata={"taken": column})
    cut = pd.to_datetime(found.table["name"][0].removeprefix("taken above "), dayfirst=form == "%d/%m/%Y")
    assert days[late == 0].max() <= cut < days[late == 1].min()
    assert np.mean((found.scores[:, 0] > 0) == late) > 0.98


def test_a_column_of_raw_bytes_stops_no_search_and_can_hold_ids():
    x, y, (site,) = planted([3], 0, rows=600)
    table = pd.DataFrame({"id": [np.random.default_rng(row).bytes(16) for row in range(600)], "site": site})
    vectors = pd.DataFrame({"id": table.id, "embedding": list(x)})
    found = sc.discover(vectors[::-1], y, metadata=table, cluster=table.id)
    assert found.table.equals(sc.discover(x, y, metadata=table[["site"]], cluster=np.arange(600)).table)


def test_the_columns_of_a_dict_are_matched_by_position_whatever_their_indexes():
    x, y, (site,) = planted([3], 0, rows=600)
    columns = {"y": pd.Series(y, np.random.default_rng(0).permutation(600)), "site": pd.Series(site)}
    assert sc.availability(x, columns).equals(sc.availability(x, {"y": y, "site": site}))
    metadata = {"site": pd.Series(site, columns["y"].index), "other": pd.Series(np.arange(600) % 3)}
    assert sc.discover(None, y, metadata=metadata).table.column[0] == "site"
