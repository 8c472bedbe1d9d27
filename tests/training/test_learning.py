import itertools
from random import Random

import numpy as np
import pytest
import torch

from ring.policy.preprocess import resize
from ring_export import tokenize_goals
from ring_export.model import SMALL, RingModel
from ring_sim.task import GOALS
from ring_sim.tasks import description
from ring_sim.training.dataset import episode_paths, read_episode
from ring_sim.training.glimpses import Glimpses, glimpse_tasks
from ring_sim.training.images import MAX_NOISE_LEVELS, augmented, squares, to_pixels
from ring_sim.training.replay import Replay, Store
from ring_sim.training.seeing import Seeing
from ring_sim.training.student import Student
from ring_sim.training.views import images_of


@pytest.mark.parametrize("window", [3, 100])
def test_replay_serves_runs_of_steps_from_one_episode_each_as_it_wraps(window):
    rng, replay = np.random.default_rng(0), Replay(Store(400, torch.device("cpu")), Random(0))
    times, names = np.zeros(4, int), np.arange(4)
    for _ in range(300):
        replay.add({"time": torch.tensor(times), "name": torch.tensor(names)}, np.arange(4), times)
        batch = replay.sample(2, window)
        assert batch["time"].shape == (2, window)
        starts = torch.diff(batch["episode"], prepend=torch.full((2, 1), -1)) == 1
        assert starts[:, 0].all()
        assert (batch["time"][starts] == 0).all() or window == 3
        assert (torch.diff(batch["time"])[~starts[:, 1:]] == 1).all()
        assert (torch.diff(batch["name"])[~starts[:, 1:]] == 0).all()
        ended = rng.random(4) < 0.15
        times, names = np.where(ended, 0, times + 1), np.where(ended, names + 4, names)


def test_glimpses_show_every_goal_and_are_often_asked_for_one_that_is_not_there():
    tasks = list(itertools.islice(glimpse_tasks("test"), 600))
    assert not any(task.scene.collides(task.embodiment, task.start) for task in tasks)
    found = [task.goal.name for task in tasks if task.succeeded(task.start)]
    assert set(found) == set(GOALS)
    assert 0.15 < len(found) / len(tasks) < 0.4


def test_some_glimpses_ask_for_a_thing_in_a_colour_that_it_lacks():
    tasks = list(itertools.islice(glimpse_tasks("test", tasks=["description"]), 600))
    decoys = [task for task in tasks if not task.goal.targets]
    assert 0.1 < len(decoys) / len(tasks) < 0.3
    assert any(task.plausible_at_m(task.start) <= 2 for task in decoys)
    for task in decoys:
        assert task.goal.slots not in [goal.slots for goal in description.offers(task.scene.house)]


def test_seeing_fits_a_batch_through_every_part_that_makes_a_state():
    torch.manual_seed(0)
    seeing, batch = (
        Seeing(RingModel(SMALL).changed(embodiment_token=True)),
        next(iter(Glimpses("test", 6, SMALL))),
    )
    optimiser = torch.optim.Adam(seeing.taught.parameters(), 1e-3)
    before = seeing(batch)
    for _ in range(12):
        optimiser.zero_grad()
        sum((after := seeing(batch)).values()).backward()
        optimiser.step()
    assert [name for name in before if after[name] >= before[name]] == []
    untouched = {name.split(".")[0] for name, value in seeing.model.named_parameters() if value.grad is None}
    assert untouched == {"decoder", "actor"}


@pytest.fixture(scope="module")
def arrays(two_camera_data):
    return read_episode(episode_paths(two_camera_data)[0])


@pytest.fixture
def student():
    torch.manual_seed(0)
    model = RingModel(SMALL)
    with torch.no_grad():  # settles the batch norms, without which all images look alike
        for _ in range(20):
            model.image_encoder(torch.randn(2, 3, 6, 6).repeat_interleave(32, 2).repeat_interleave(32, 3))
    return Student(Seeing(model)).eval()


def test_training_resizes_images_as_the_runtime_does(arrays):
    images = images_of(arrays)[0][:5]
    expected = np.stack([resize(image, SMALL.image_size) for image in images])
    ours = squares(images, SMALL.image_size).numpy()
    assert abs(ours - expected.astype(int)).mean() < MAX_NOISE_LEVELS / 2


def test_one_draw_of_augmentations_changes_all_of_an_episode_alike(arrays):
    torch.manual_seed(0)
    twins = squares(images_of(arrays)[0][:1], 64).repeat(2, 1, 1, 1)
    changed = augmented(twins)
    assert (changed.shape, changed.dtype) == (twins.shape, torch.uint8)
    assert torch.equal(*changed)
    assert not torch.equal(changed, twins)
    assert not torch.equal(changed, augmented(twins))


def test_a_demonstration_says_where_a_stop_would_succeed(arrays):
    assert arrays["can_stop"][0] == 0
    assert arrays["can_stop"][-1] > 0.8


def test_a_state_comes_from_its_own_frames_whatever_else_is_in_the_batch(student, arrays, monkeypatch):
    monkeypatch.setattr("ring_sim.training.images.MAX_NOISE_LEVELS", 0.0)
    some = {name: values[:4] for name, values in arrays.items()} | {"has_second": np.arange(4) % 2 == 1}
    model, states = student.model, student.perceive(some)["state"]
    for row, state in enumerate(states):
        images = squares([camera[row] for camera in images_of(arrays)], 192)
        images[1] *= bool(some["has_second"][row])
        first, second = model.adapt_image(model.image_encoder(to_pixels(images))).split(1)
        goal = model.encode_goal(tokenize_goals(SMALL, [some["sentence"][0].decode()]))
        expected = model.fuse(goal, first, second)[0]
        others = torch.cat([states[:row], states[row + 1 :]])
        assert (state - expected).norm() < (others - expected).norm(dim=1).min()


def test_acting_step_by_step_gives_the_probabilities_that_training_fits(student, arrays):
    arrays = {name: values[:5] for name, values in arrays.items()}
    frames, cache = student.perceive(arrays), student.model.empty_cache(1)
    steps = [{name: values[t : t + 1] for name, values in frames.items()} for t in range(5)]
    with torch.no_grad():
        beliefs = torch.cat([student.believe_step(step, step["state"], cache) for step in steps])
        frames["probabilities"] = student.logits(beliefs).softmax(-1)
    replay = Replay(Store(100, torch.device("cpu")), Random(0))
    replay.add(frames, np.zeros(5, int), arrays["time"])
    batch = replay.sample(2, 10)
    assert student(batch)["move"].item() == pytest.approx(0, abs=1e-6)
    assert student(batch | {"probabilities": batch["probabilities"].flip(1)})["move"] > 1e-4


def test_the_decoder_is_told_when_the_view_has_not_changed():
    stillness, felt = (model := RingModel(SMALL)).decoder.stillness, []
    stillness.embedding.register_forward_hook(lambda _, levels, __: felt.append(levels[0].mean(-1)))
    states = torch.randn(3, SMALL.width)[None, [0, 1, 1, 2, 1, 1]]
    times, episodes = torch.tensor([[0, 1, 2, 3, 4, 0]]), torch.tensor([[0, 0, 0, 0, 0, 1]])
    model.decode(states, episodes, times, torch.zeros(1, 2, 5, SMALL.width), episodes)
    assert (felt[0][0] > 0.5).tolist() == [False, False, True, False, False, False]
