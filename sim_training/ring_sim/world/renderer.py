"""Colour images of an MJCF scene, from MuJoCo's OpenGL renderer."""

import atexit
from typing import Any

import numpy as np

from ring.errors import InputError
from ring_sim.render.layout import AHEAD, DOWN, EYE, FOCAL
from ring_sim.world.model import mujoco

DEFAULT_CLIP_M = (0.02, 200.0)
_MESA_PACKAGES = "libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"


class ColourRenderer:
    """One OpenGL context for every image size. Use it from the thread that created it."""

    def __init__(self, model: Any, data: Any) -> None:
        self._model, self._data = model, data
        try:
            self._gl_context = mujoco.GLContext(1, 1)
            self._gl_context.make_current()
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except Exception as error:  # each OpenGL backend has its own exception types
            raise InputError(
                f"MuJoCo cannot render. Install Mesa's EGL driver (Debian and Ubuntu: apt install "
                f"{_MESA_PACKAGES}). The cause: {' '.join(str(error).split())}"
            ) from None
        atexit.register(self._free_contexts)
        self._scene = mujoco.MjvScene(model, maxgeom=model.ngeom + 1000)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = False  # as in depth images and collisions
        self._option, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._option.sitegroup[:] = 0  # sites are markers, with no surface

    def render(
        self, view: np.ndarray, size: tuple[int, int], clip_m: tuple[float, float] = DEFAULT_CLIP_M
    ) -> np.ndarray:
        """Return an RGB image of `size` (width, height). `view` is from `view_of`, in the model's frame."""
        (width, height), (near_m, far_m), context = size, clip_m, self._context
        self._gl_context.make_current()
        if width > context.offWidth or height > context.offHeight:
            mujoco.mjr_resizeOffscreen(max(width, context.offWidth), max(height, context.offHeight), context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        self._update_scene(view)
        for camera in self._scene.camera:
            camera.pos, camera.forward, camera.up = view[EYE], view[AHEAD], -view[DOWN]
            camera.orthographic, camera.frustum_near, camera.frustum_far = False, near_m, far_m
            camera.frustum_center, camera.frustum_width = 0, near_m * width / 2 / view[FOCAL, 0]
            camera.frustum_top = near_m * height / 2 / view[FOCAL, 1]
            camera.frustum_bottom = -camera.frustum_top
        viewport, image = mujoco.MjrRect(0, 0, width, height), np.empty((height, width, 3), np.uint8)
        mujoco.mjr_render(viewport, self._scene, context)
        mujoco.mjr_readPixels(image, None, viewport, context)
        return image[::-1].copy()

    def _update_scene(self, view: np.ndarray) -> None:
        """The headlight and infinite planes follow the free camera, so it is moved to `view`."""
        camera, (x, y, z) = self._camera, view[AHEAD]
        camera.lookat, camera.distance = view[EYE] + view[AHEAD], 1.0
        camera.azimuth, camera.elevation = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        categories = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, self._data, self._option, None, camera, categories, self._scene)

    def _free_contexts(self) -> None:
        """`MjrContext` deletes its objects in whichever OpenGL context is current."""
        self._gl_context.make_current()
        self._context.free()
        self._gl_context.free()
