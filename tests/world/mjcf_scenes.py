"""A two-room MJCF scene with one geom of each type. Its origin is at its centre."""

import json
import os

import pytest

from ring.errors import InputError
from ring.motion.pose import Pose
from ring_sim.embodiment import ROBOTS
from ring_sim.world.scene import load_scene

LABELS = [
    {"name": "Fridge", "category": "Refrigerator"},
    {"name": "ball_1", "category": "ball"},
    {"name": "Pyramid", "category": "chair"},
]
TWO_ROOMS = """
<mujoco>
  <visual><headlight ambient=".7 .7 .7" diffuse=".3 .3 .3" specular="0 0 0"/></visual>
  <asset>
    <mesh name="pyramid" vertex="-.3 -.3 0  .3 -.3 0  .3 .3 0  -.3 .3 0  0 0 .9"/>
    <hfield name="mound" nrow="3" ncol="3" size=".3 .3 .4 .01" elevation="0 0 0  0 1 0  0 0 0"/>
  </asset>
  <worldbody>
    <geom type="plane" size="0 0 1" rgba=".5 .5 .5 1"/>
    <geom name="ceiling" type="box" pos="0 0 2.45" size="4 2.5 .05"/>
    <geom type="box" pos="-4 0 1.2" size=".05 2.5 1.2"/>
    <geom type="box" pos="4 0 1.2" size=".05 2.5 1.2"/>
    <geom type="box" pos="0 -2.5 1.2" size="4 .05 1.2"/>
    <geom type="box" pos="0 2.5 1.2" size="4 .05 1.2"/>
    <geom name="partition" type="box" pos="0 -.8 1.2" size=".05 1.7 1.2"/>
    <geom name="rug" type="box" pos="-2 0 .005" size=".6 .6 .005"/>
    <geom name="tabletop" type="cylinder" pos="-1 -1.8 .7" size=".4 .02"/>
    <geom name="pole" type="capsule" fromto="-3.5 2 .1 -3.5 2 1" size=".1"/>
    <geom name="egg" type="ellipsoid" pos="1 -2 .3" size=".1 .2 .3"/>
    <geom name="mound" type="hfield" hfield="mound" pos="2 -2 0"/>
    <geom name="hidden" type="box" pos="-2 1 .5" size=".2 .2 .5" group="3"/>
    <body name="Fridge" pos="3.5 -1 0" euler="0 0 90">
      <geom type="box" pos="0 0 .9" size=".4 .3 .9" rgba="1 0 0 1"/>
    </body>
    <geom name="ball_1" type="sphere" pos="-3.4 -2 .3" size=".3" rgba="0 0 1 1"/>
    <geom name="ball_10" type="sphere" pos="3.6 2.1 .1" size=".1"/>
    <geom name="Pyramid_seat" type="mesh" mesh="pyramid" pos="3 1 0" rgba="0 1 0 1"/>
  </worldbody>
</mujoco>
"""


def write_world(directory, xml=TWO_ROOMS, labels=LABELS):
    if labels is not None:
        (directory / "objects.json").write_text(labels if isinstance(labels, str) else json.dumps(labels))
    (path := directory / "scene.xml").write_text(xml)
    return path


def skip_unless_renderable(world_file):
    """The skip reason names the system packages. CI installs them, so there the test fails instead."""
    scene = load_scene(world_file)
    try:
        scene.render_rgb(ROBOTS["go1"].cameras[0], Pose())
    except InputError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
