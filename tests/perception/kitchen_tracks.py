"""Measures object tracks on a real RGB-D sequence: Microsoft's 7-Scenes kitchen, from a hand-held camera.

    python tests/perception/kitchen_tracks.py DIRECTORY --goal television --goal mug

DIRECTORY holds frame-N.color.jpg, frame-N.depth.png and frame-N.pose.txt, as in andyzeng/tsdf-fusion-python.
"""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from ring.perception.camera import CameraPose, ColorCamera, unproject_depth
from ring.perception.detector import Detector
from ring.perception.position import RangeProjection
from ring.perception.tracks import ObjectTracker
from ring.sensing.ranges import DepthImage

DEPTH_FOCAL_PIXELS, COLOR_FOCAL_PIXELS, STRIDE = 585, 525, 5  # the color is not registered to the depth
OPTICAL_FROM_CAMERA = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])


def load_frames(directory, interval):
    """Yields each image and its `RangeProjection`, in a frame whose z axis points up from the floor."""
    paths = sorted(directory.glob("*.pose.txt"))[::interval]
    transforms = np.array([np.loadtxt(path) for path in paths])
    rotations = transforms[:, :3, :3] @ OPTICAL_FROM_CAMERA
    # The camera is held without roll, so up is the direction most nearly normal to its left axes.
    up = np.linalg.svd(rotations[:, :, 1])[2][-1]
    up *= np.sign(up @ rotations[:, :, 2].mean(axis=0))
    level = Rotation.align_vectors([[0, 0, 1]], [up])[0].as_matrix()
    poses = [CameraPose(level @ t, level @ r) for t, r in zip(transforms[:, :3, 3], rotations, strict=True)]
    clouds = []
    for path, pose in zip(paths, poses, strict=True):
        depth_mm = np.array(Image.open(str(path).replace("pose.txt", "depth.png")))[::STRIDE, ::STRIDE]
        depth_m = np.where((depth_mm > 0) & (depth_mm < 65535), depth_mm / 1000, np.nan)
        intrinsics = np.array([DEPTH_FOCAL_PIXELS, DEPTH_FOCAL_PIXELS, 320, 240]) / STRIDE
        clouds.append(unproject_depth(DepthImage(0.0, depth_m, *intrinsics), pose))
    floor_m = np.array([0, 0, np.percentile(np.concatenate(clouds)[:, 2], 2)])
    for path, pose, cloud in zip(paths, poses, clouds, strict=True):
        tangents = 320 / COLOR_FOCAL_PIXELS, 240 / COLOR_FOCAL_PIXELS
        camera = ColorCamera(pose._replace(position_m=pose.position_m - floor_m), tangents)
        image = np.array(Image.open(str(path).replace("pose.txt", "color.jpg")))
        yield image, RangeProjection(camera, cloud - floor_m, np.empty((0, 3)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--goal", action="append", required=True)
    parser.add_argument("--interval", type=int, default=20, help="frames between detections")
    args = parser.parse_args()
    detector = Detector.load()
    trackers = {goal: ObjectTracker(detector.threshold) for goal in args.goal}
    positions_m, confirmed = defaultdict(list), set()
    for image, projection in load_frames(args.directory, args.interval):
        detections = detector.detect(image, args.goal)
        for goal, tracker in trackers.items():
            tracker.update([item for item in detections if item.goal == goal], projection, 0.0)
            for track in tracker.tracks:
                if track.detection and track.detection.confidence >= detector.threshold:
                    positions_m[track].append(projection.locate(track.detection).position_m)
                if track.is_confirmed:
                    confirmed.add(track)
    for goal, tracker in trackers.items():
        for track in filter(positions_m.get, tracker.tracks):
            errors_m = [math.dist(position_m, track.position_m) for position_m in positions_m[track]]
            print(
                f"{goal} at {track.position_m.round(2)}: {len(errors_m)} views,",
                f"confirmed {track in confirmed}, distance from the track:",
                f"median {np.median(errors_m):.2f} m, maximum {max(errors_m):.2f} m",
            )


if __name__ == "__main__":
    main()
