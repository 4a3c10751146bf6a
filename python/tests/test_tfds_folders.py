"""TFDS folders and steps. `tests/interop` compares them with TFDS itself."""

import pickle
from pathlib import Path

import pytest

import feedrace as fr
from support import plain, run_script, snippets


def test_a_name_is_found_under_a_data_directory(monkeypatch):
    fr.tfds.write_sample("data/reach/easy/1.0.0")
    assert fr.tfds.Folder("reach/easy:1.0.0", Path("data")).splits == {"train": 10}
    monkeypatch.setenv("TFDS_DATA_DIR", "data")
    assert fr.tfds.Folder("reach").num_examples("train[:50%]") == 5
    with pytest.raises(fr.errors.NotFoundError, match="data/other"):
        fr.tfds.Folder("other")


def test_a_tilde_is_the_home_folder(monkeypatch):
    fr.tfds.write_sample("data/reach/1.0.0")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    assert fr.tfds.Folder("reach", "~/data").splits == {"train": 10}
    assert fr.tfds.Folder("~/data/reach").splits == {"train": 10}


def test_a_pickled_folder_opens_from_another_working_folder(monkeypatch):
    pickled = pickle.dumps(fr.tfds.load(fr.tfds.write_sample("reach"), split="train"))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert len(list(pickle.loads(pickled))) == 10


def test_printing_a_folder_does_not_show_its_path_which_may_hold_a_password():
    assert "secret" not in repr(fr.tfds.Folder(fr.tfds.write_sample("me:secret@host")))


def test_a_pickled_pipeline_resumes_with_the_same_batches():
    reach = fr.tfds.Folder(fr.tfds.write_sample("reach"), decode_images=False, shuffle_files=True)
    steps = reach.split("train").steps({"observation": range(-1, 1)}, with_episode=True)
    dataset = steps.shuffle(8).batch(4).decode_tfds_images(reach)
    batches = iter(dataset)
    first = next(batches)
    assert (
        first["observation"]["image"][..., 0, 0, 0] == 200 * first["masks"]["observation"]
    ).all()
    resumed = pickle.loads(pickle.dumps(dataset)).resume(batches.checkpoint())
    rest = [plain(batch) for batch in batches]
    assert len(rest) == 7
    assert [plain(batch) for batch in resumed] == rest


def test_episodes_that_a_function_has_changed_still_give_steps_and_images():
    reach = fr.tfds.Folder(fr.tfds.write_sample("reach"), decode_images=False)
    episodes = reach.split("train[:2]").map(lambda episode: {"steps": episode["steps"]})
    steps = episodes.steps(with_step_number=True).map(lambda step: step).decode_tfds_images(reach)
    found = [(step["step_number"], step["observation"]["image"].sum()) for step in steps]
    assert found == [(0, 600), (1, 600), (2, 600)] * 2


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda reach: reach.split("test"), "no such split"),
        (lambda reach: fr.tfds.Folder(reach.path, features="steps/actions"), "steps/action"),
        (lambda reach: fr.tfds.Folder(reach.path, features={"steps": {"action"}}), "list of paths"),
        (lambda reach: reach.split("train").steps({"reward": range(2)}), "nothing there"),
        (lambda reach: reach.split("train").steps({"action": range(0)}), "at least one step"),
        (lambda reach: reach.split("train").steps({"action": 4}), "a range of offsets"),
        (lambda reach: reach.split("train").steps({"action": range(2)}, fill="x"), "zeros"),
        (lambda reach: reach.split("train").steps(fill={"action": "edge"}), "no window"),
        (lambda reach: reach.split("train").decode_tfds_images(reach), "still encoded"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_read(build, message):
    with pytest.raises(fr.errors.InvalidArgumentError, match=message):
        build(fr.tfds.Folder(fr.tfds.write_sample("reach")))


def test_the_manual():
    run_script(snippets("docs/tfds.md"))
