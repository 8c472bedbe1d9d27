import math
import os
import subprocess
import sys
from random import Random

import numpy as np
import pytest
from world.mjcf_scenes import TWO_ROOMS, skip_unless_renderable, write_world

from ring.errors import InputError
from ring.motion.pose import Pose
from ring_sim.embodiment import ROBOTS, Camera
from ring_sim.guard import contact
from ring_sim.guard.sensors import Lidar
from ring_sim.render.layout import AHEAD, CENTRE, DOWN, EYE, FOCAL, RIGHT, view_of
from ring_sim.topdown import TopDown
from ring_sim.world.model import load_model, mujoco
from ring_sim.world.scene import load_scene


def to_scene_pose(scene, x, y, yaw=0.0):
    return Pose(x - scene.origin_m[0], y - scene.origin_m[1], yaw)


def test_labelled_items_have_category_and_box(world_file):
    scene = load_scene(world_file)
    assert scene.categories == ["ball", "chair", "refrigerator"]
    expected_boxes = [
        [(3.2, -1.4, 0), (3.8, -0.6, 1.8)],
        [(-3.7, -2.3, 0), (-3.1, -1.7, 0.6)],  # without ball_10
        [(2.7, 0.7, 0), (3.3, 1.3, 0.9)],
    ]
    boxes = [scene.get_item_box(index) + scene.origin_m for index in range(3)]
    np.testing.assert_allclose(boxes, expected_boxes, atol=1e-5)


def test_depth_matches_mujoco_ray_casting_for_every_geom_type(world_file):
    scene, (model, data), rng = load_scene(world_file), load_model(world_file), Random(0)
    camera, geom_id, errors_by_geom = Camera(0.6, 10, 70, 1.5, pixels=(30, 20)), np.zeros(1, np.int32), {}
    for _ in range(30):
        pose = to_scene_pose(scene, rng.choice((-2.5, 1.8)), rng.uniform(-1.2, 1.2), rng.uniform(0, math.tau))
        view = view_of(camera, pose)
        for (row, column), depth_m in np.ndenumerate(scene.render(camera, pose).depth_m):
            right, down = (np.array([column, row]) - view[CENTRE, :2]) / view[FOCAL, :2]
            ray, eye = view[AHEAD] + right * view[RIGHT] + down * view[DOWN], view[EYE] + scene.origin_m
            expected_m = mujoco.mj_ray(model, data, eye, ray, mujoco.MjvOption().geomgroup, 1, -1, geom_id)
            errors_by_geom.setdefault(geom_id[0], []).append(abs(depth_m - expected_m))
    assert len({model.geom_type[geom] for geom in errors_by_geom}) == 8
    assert max(np.median(errors) for errors in errors_by_geom.values()) < 0.01


@pytest.mark.parametrize("pixels", [(64, 48), (700, 200), (90, 700)])
def test_colour_is_aligned_with_item_ids_at_any_resolution(world_file, pixels):
    scene = load_scene(world_file)
    frame = scene.render(Camera(1.0, 15, 60, 1.2, pixels=pixels), to_scene_pose(scene, 1, 0, -0.2))
    is_red = frame.rgb[..., 0].astype(int) - frame.rgb[..., 1] > 100
    assert frame.rgb.shape == (*pixels[::-1], 3)
    assert (is_red & (frame.ids == 0)).sum() / (is_red | (frame.ids == 0)).sum() > 0.97


@pytest.mark.parametrize(
    ("robot", "x", "y", "expected"),
    [
        ("locobot", 0, 0, True),  # the partition
        ("locobot", 0, 1.7, False),  # the doorway
        ("locobot", -2, 0, False),  # the rug
        ("locobot", -2, 1, False),  # a geom of a hidden group
        ("locobot", -1, -1.8, True),  # the tabletop
        ("go1", -1, -1.8, False),  # under the tabletop
        ("go1", 3, 1, True),  # the mesh
    ],
)
def test_grid_and_triangle_collisions_follow_visible_geoms(world_file, robot, x, y, expected):
    scene = load_scene(world_file)
    pose = to_scene_pose(scene, x, y)
    assert (scene.collides(ROBOTS[robot], pose), contact.collides(scene, ROBOTS[robot], pose)) == (
        expected,
    ) * 2


def test_cells_without_floor_collide(tmp_path):
    slabs = '<geom type="box" pos="{} 0 -.1" size="1 1 .1"/>'
    xml = f"<mujoco><worldbody>{slabs.format(-2)}{slabs.format(2)}</worldbody></mujoco>"
    scene = load_scene(write_world(tmp_path, xml, labels=None))
    collisions = [scene.collides(ROBOTS["locobot"], to_scene_pose(scene, x, 0)) for x in (-2, 0, 2)]
    assert collisions == [False, True, False]


def test_lidar_measures_distance_to_wall(world_file):
    scene = load_scene(world_file)
    scan, _ = Lidar(np.random.default_rng(0)).capture(scene, to_scene_pose(scene, -2, 0))
    assert np.median(scan.ranges[:5]) == pytest.approx(1.95, abs=0.03)


def test_mesh_with_more_than_65536_faces_keeps_its_item_id(tmp_path):
    xml = """<mujoco><asset><hfield name="h" nrow="200" ncol="200" size="1 1 1 1"/></asset><worldbody>
        <geom type="plane" size="3 3 1"/><geom name="top" type="hfield" hfield="h" pos="0 0 .5"/>
        </worldbody></mujoco>"""
    skip_unless_renderable(world_file := write_world(tmp_path, xml, [{"name": "top", "category": "table"}]))
    scene = load_scene(world_file)
    frame = scene.render(Camera(1.4, 90, 90, 1.0, pixels=(40, 40)), to_scene_pose(scene, 0, 0))
    assert (frame.ids == 0).all()


def test_top_down_map_omits_ceiling_and_shows_objects_in_position(world_file):
    scene = load_scene(world_file)
    image, bounds = np.asarray(TopDown(scene, 400).draw()).astype(int), scene.house.bounds.grown(0.2)
    row, column = np.argwhere(image[..., 2] - image[..., 0] > 100).mean(axis=0) * bounds.width / 400
    assert (bounds.x0 + column, bounds.y1 - row) == pytest.approx(to_scene_pose(scene, -3.4, -2)[:2], abs=0.1)


def test_floor_plan_covers_walls_and_not_free_floor(world_file):
    scene = load_scene(world_file)

    def is_covered(x, y):
        x, y, _ = to_scene_pose(scene, x, y)
        footprints = [item.footprint for item in scene.floor_plan_items if item.kind == "wall"]
        return any(x0 <= x <= x1 and y0 <= y <= y1 for x0, y0, x1, y1 in footprints)

    assert [is_covered(0.049, 0) or is_covered(0.051, 0), is_covered(0.05, 1.7), is_covered(-2, 0)] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("xml", "labels", "expected_message"),
    [
        ("<mujoco><worldbody>", None, "not a valid MJCF scene"),
        ('<mujoco><asset><mesh file="absent.obj"/></asset></mujoco>', None, "absent.obj"),
        ("<mujoco/>", None, "no unlabelled, visible floor"),
        (TWO_ROOMS.replace('pos="4 0 1.2"', 'pos="4000 0 1.2"'), None, "must be in metres"),
        (TWO_ROOMS, "[{", "objects.json: Invalid JSON"),
        (TWO_ROOMS, [{"name": "Fridge"}], r"\[0\]\['category'\]: Field required"),
        (TWO_ROOMS, [{"name": "Sofa", "category": "sofa"}], "'Sofa' is repeated, or is not the prefix"),
    ],
    ids=["xml", "asset", "floor", "extent", "json", "field", "prefix"],
)
def test_load_scene_names_cause_of_invalid_input(tmp_path, xml, labels, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_scene(write_world(tmp_path, xml, labels))


@pytest.mark.parametrize(
    ("setup", "expected_message"),
    [
        ("sys.modules['mujoco'] = None", "'world' extra"),
        ("os.environ['__EGL_VENDOR_LIBRARY_FILENAMES'] = 'absent.json'", "apt install libegl1"),
    ],
)
def test_demo_names_missing_dependency(world_file, setup, expected_message):
    arguments = ["demo", "--world", str(world_file), "--goal", "chair", "--detector", "none"]
    code = f"import os, sys; {setup}; from ring.cli import main; exit(main({arguments}))"
    result = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"MUJOCO_GL": "egl"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 2
    assert expected_message in result.stderr
    assert "Traceback" not in result.stderr
