"""Transforms from ORB features and RANSAC."""

import cv2
import numpy as np

from pipelines.portable.transform import Transform, project
from pipelines.registration.footage import Camera, Footage, gray

PAPER_FEATURES, PAPER_SHARE, PAPER_ITERATIONS = 5000, 0.9, 10000
Features = tuple[list[cv2.KeyPoint], np.ndarray | None]


def paper_fit(rgb: np.ndarray, thermal: np.ndarray) -> Transform | None:
    """The paper's recipe on one raw pair."""
    orb = cv2.ORB.create(PAPER_FEATURES)
    # ORB's pyramid fails on frames that are smaller than its own patches.
    if min(*rgb.shape[:2], *thermal.shape[:2]) < 64:
        return None
    features = [orb.detectAndCompute(gray(frame), None) for frame in (rgb, thermal)]
    points = _matched(features[0], features[1], mutual=False)
    points = points[: int(len(points) * PAPER_SHARE)]
    if len(points) < 4:
        return None
    matrix, _ = cv2.findHomography(points[:, 0], points[:, 1], cv2.RANSAC, maxIters=PAPER_ITERATIONS)
    return Transform(matrix) if matrix is not None and abs(np.linalg.det(matrix)) > 1e-9 else None


def pooled_fit(footage: Footage) -> list[Transform]:
    """One similarity from all the views' matches. Upright features of edge strength survive the spectrum."""
    sizes = footage.rgb.size(400), footage.thermal.size(320)
    if min(size.min() for size in sizes) < 64:
        return []
    views = zip(_upright(footage.rgb, sizes[0]), _upright(footage.thermal, sizes[1]), strict=True)
    points = np.concatenate([_matched(rgb, thermal, mutual=True) for rgb, thermal in views])
    if len(points) < 8:
        return []
    rgb = project(footage.rgb.to_raw(sizes[0]), points[:, 0])
    thermal = project(footage.thermal.to_raw(sizes[1]), points[:, 1])
    tolerance = 0.01 * footage.thermal.extent[0]
    matrix, _ = cv2.estimateAffinePartial2D(rgb, thermal, ransacReprojThreshold=tolerance, maxIters=5000)
    if matrix is None or abs(np.linalg.det(matrix[:, :2])) < 1e-6:
        return []
    return [Transform(np.vstack([matrix, [0, 0, 1]]))]


def _upright(camera: Camera, size_wh: np.ndarray) -> list[Features]:
    orb, features = cv2.ORB.create(600, nlevels=5, edgeThreshold=16), []
    for image in camera.at(size_wh):
        strength = gray(cv2.magnitude(cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1)))
        points = orb.detect(strength)
        for point in points:
            point.angle = 0
        features.append(orb.compute(strength, points))
    return features


def _matched(rgb: Features, thermal: Features, mutual: bool) -> np.ndarray:
    """(matches, camera, 2), best first."""
    if rgb[1] is None or thermal[1] is None:
        return np.zeros((0, 2, 2), np.float32)
    matches = sorted(
        cv2.BFMatcher(cv2.NORM_HAMMING, mutual).match(rgb[1], thermal[1]), key=lambda m: m.distance
    )
    points = [(rgb[0][match.queryIdx].pt, thermal[0][match.trainIdx].pt) for match in matches]
    return np.array(points, np.float32).reshape(-1, 2, 2)
