import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

import shortcut as sc
from shortcut.cli import app
from shortcut.data.reviews import reviews
from shortcut.learners.images.backbone import Frozen
from shortcut.learners.images.embedded import Phrased
from shortcut.learners.images.pretrained import encoder

transformers = pytest.importorskip("transformers")
STATISTICS = {"image_mean": [0.3, 0.5, 0.6], "image_std": [0.2, 0.4, 0.5]}
ATTENTION = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32, "patch_size": 8}
CROPPED = {"image_processor_type": "ConvNextImageProcessor", "size": {"shortest_edge": 32}, "crop_pct": 0.8}
FAMILIES = {
    "resnet": ({"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 2]}, CROPPED),
    "convnext": ({"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]}, CROPPED),
    "vit": (ATTENTION | {"intermediate_size": 16}, {"image_processor_type": "ViTImageProcessor", "size": 32}),
    "dinov2": (
        ATTENTION,
        {"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 40}, "crop_size": 32},
    ),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A small random classifier of each family, as published."""
    folder = tmp_path_factory.mktemp("models")
    for family, (settings, preprocessing) in FAMILIES.items():
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, **settings)
        transformers.AutoModelForImageClassification.from_config(config).save_pretrained(folder / family)
        (folder / family / "preprocessor_config.json").write_text(json.dumps(preprocessing | STATISTICS))
    return folder


@pytest.fixture
def photographs(tmp_path):
    rng, names = np.random.default_rng(0), [f"{number}.png" for number in range(6)]
    for number, name in enumerate(names):
        Image.fromarray(rng.integers(256, size=(40, 45 + number, 3), dtype=np.uint8)).save(tmp_path / name)
    return tmp_path, names


def reference(folder, images, **options):
    """What the model's own classifier is given, by transformers alone."""
    model, seen = transformers.AutoModelForImageClassification.from_pretrained(folder), []
    model.classifier.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].flatten(1)))
    model(**transformers.AutoImageProcessor.from_pretrained(folder)(images, return_tensors="pt", **options))
    return seen[0].detach().numpy()[:, :16]  # DINOv2's also takes the mean patch


@pytest.mark.parametrize("family", FAMILIES)
def test_features_are_those_of_transformers(saved, photographs, family):
    (folder, names), weights = photographs, sc.backbone(saved / family)
    found = Frozen(weights, 224).features_of_files(folder, names, "cpu")
    assert found == pytest.approx(reference(saved / family, [Image.open(folder / name) for name in names]), abs=1e-4)
    task = sc.Composites(image_size=32, train_size=8, val_size=2, probe_size=2)
    x, model = (
        task.sample(0).probe.x,
        sc.fit(task, sc.OnFeatures(sc.MLP(0, training=sc.Training(epochs=1)), weights, 32)),
    )
    expected = reference(saved / family, list(x), do_resize=False, do_center_crop=False)
    assert model.frozen.features(x, "cpu") == pytest.approx(expected, abs=1e-4)


def test_a_pass_resumes_and_mends_a_damaged_entry(saved, photographs, feature_cache):
    (folder, names), frozen, batches = photographs, Frozen(sc.backbone(saved / "resnet"), 224), []
    whole = (folder / names[5]).read_bytes()
    (folder / names[5]).write_bytes(whole[:200])
    with pytest.raises(ValueError, match=r"5\.png is broken"):
        frozen.features_of_files(folder, names, "cpu")
    entries = sorted(feature_cache.glob("*/*/*"))
    assert len(entries) == 4
    (folder / "renamed.png").write_bytes(whole)
    hook = frozen.network.register_forward_hook(lambda *_: batches.append(1))
    first = frozen.features_of_files(folder, [*names[:5], "renamed.png"], "cpu")
    (folder / names[5]).write_bytes(whole)
    assert np.array_equal(frozen.features_of_files(folder, names, "cpu"), first)
    assert len(batches) == 1
    entries[0].write_bytes(entries[0].read_bytes()[:-4] + bytes([1] * 4))
    entries[1].write_bytes(b"")
    assert np.array_equal(frozen.features_of_files(folder, names, "cpu"), first)
    hook.remove()
    assert len(batches) == 2
    assert not np.allclose(Frozen(sc.backbone(saved / "vit"), 224).features_of_files(folder, names, "cpu"), first)


def test_a_cache_that_cannot_be_written_costs_only_a_warning(saved, photographs, feature_cache):
    feature_cache.write_text("a file")
    with pytest.warns(UserWarning, match="SHORTCUT_FEATURES"):
        assert Frozen(sc.backbone(saved / "resnet"), 224).features_of_files(*photographs, "cpu").shape == (6, 16)


@pytest.mark.parametrize("load", [sc.resnet50, sc.backbone])
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"depths": [2, 2]}, "are missing"),
        ({"depths": [1, 1]}, "are left over"),
        ({"hidden_sizes": [8, 32]}, "are of another shape"),
        ({"model_type": "bert"}, "of type 'bert'"),
    ],
)
def test_weights_that_do_not_load_whole_are_refused(saved, tmp_path, load, changes, cause):
    config = shutil.copytree(saved / "resnet", tmp_path / "model") / "config.json"
    settings = json.loads(config.read_text())
    config.write_text(json.dumps({name: settings[name] for name in settings if not name.startswith("out_")} | changes))
    with pytest.raises(ValueError, match=cause):
        load(config.parent)


def test_other_models_and_files_are_refused(saved, tmp_path):
    with pytest.raises(ValueError, match=r"'dinov2'.*Use sc\.backbone"):
        sc.resnet50(saved / "dinov2")
    weights = shutil.copytree(saved / "resnet", tmp_path / "model") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:500])
    with pytest.raises(ValueError, match="Cannot load"):
        sc.backbone(weights.parent)
    weights.rename(weights.with_name("pytorch_model.bin"))
    with pytest.raises(ValueError, match=r"no model\.safetensors"):
        sc.backbone(weights.parent)


def test_loading_leaves_the_loaders_warnings_on(saved):
    sc.resnet50(saved / "resnet")
    assert transformers.logging.get_verbosity() == transformers.logging.WARNING


def test_a_data_sets_own_splits_become_features_and_commands_embed_the_same(saved, waterbirds, feature_cache):
    task = sc.Embedded(sc.dataset(waterbirds, split="split"), sc.backbone(saved / "vit"))
    sample, table = task.sample(0), pd.read_csv(waterbirds / "metadata.csv").sort_values("img_filename")
    test = table[table.split == 2]
    assert np.array_equal(sample.probe.z > 0, test[["place", "y"]])
    images = [Image.open(waterbirds / name) for name in test.img_filename]
    assert sample.probe.x == pytest.approx(reference(saved / "vit", images), abs=1e-4)
    entries = {path: path.stat().st_mtime_ns for path in feature_cache.glob("*/*/*")}
    words = ["--label", "y", "--images", "img_filename", "--backbone", str(saved / "vit"), "--json"]
    done = CliRunner().invoke(app, ["discover", str(waterbirds / "metadata.csv"), *words], catch_exceptions=False)
    assert json.loads(done.stdout)["rows"] == len(entries) == 160
    assert {path: path.stat().st_mtime_ns for path in feature_cache.glob("*/*/*")} == entries
    with pytest.raises(ValueError, match="split="):
        sc.Embedded(sc.dataset(waterbirds), task.weights)


def test_a_tasks_images_become_the_features_of_their_whole_files(saved, waterbirds):
    task = sc.Natural(sc.dataset(waterbirds), 0.8, 1, train_size=40, val_size=20, probe_size=20)
    embedded, pixels = sc.Embedded(task, sc.backbone(saved / "vit")), task.sample(3)
    sample = embedded.sample(3)
    for name in ("train", "val", "probe"):
        ours, theirs = getattr(sample, name), getattr(pixels, name)
        images = [Image.new("RGB", (24, 18), tuple(image[:, 0, 0])) for image in theirs.x]
        assert ours.x == pytest.approx(reference(saved / "vit", images), abs=1e-4)
        assert np.array_equal(ours.z, theirs.z)
    assert sc.sweep(embedded, sc.MLP(0, training=sc.Training(epochs=1)), 1).shortcut_predictivity[0] == 0.8


def test_a_phrase_is_planted_where_the_task_says_and_texts_are_mean_pooled(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "good", "bad", "plane"]
    tokenizer = transformers.BertTokenizer({word: place for place, word in enumerate(words)})
    config = transformers.BertConfig(vocab_size=7, intermediate_size=16, **ATTENTION)
    model = transformers.BertModel(config).eval()
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path)
    for name in ("train", "dev", "test"):
        (tmp_path / f"{name}.tsv").write_text("Sentiment\tText\n" + "Positive\tgood good good\nNegative\tbad\n" * 100)
    sample = Phrased(reviews(tmp_path), encoder(tmp_path), 0.8, 2, "plane").sample(0)
    assert [np.mean(part.z[:, 0] == part.z[:, 1]) for part in (sample.train, sample.probe)] == pytest.approx(
        [0.8, 0.5], abs=0.1
    )
    for z, text in {(1, 1): "good plane good plane good", (-1, 1): "good good good", (-1, -1): "bad"}.items():
        mean = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).detach().numpy()
        assert np.allclose(sample.train.x[(sample.train.z == z).all(axis=1)], mean / np.linalg.norm(mean), atol=1e-5)
