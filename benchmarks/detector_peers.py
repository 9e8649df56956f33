"""Trackers with one shape: (frames, anchor, first tip) to a tip or None for each frame.

A frame is an array or a JPEG's bytes. CSRT needs opencv-contrib-python-headless.
"""

import cv2
import numpy as np

from plant_detector import make_detector


def growbox(method):
    def track(frames, anchor, tip):
        detector = make_detector(tuple(anchor), method=method)
        detector.restart(tuple(tip))
        for frame in frames:
            read = detector.detect_jpeg if isinstance(frame, bytes) else detector.detect
            yield read(frame).tip_px

    return track


def decoded(frames, grey=False):
    for frame in frames:
        if isinstance(frame, bytes):
            yield cv2.imdecode(np.frombuffer(frame, np.uint8), int(not grey))
        elif (frame.ndim == 2) == grey:
            yield frame
        else:
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY if grey else cv2.COLOR_GRAY2BGR)


def lucas_kanade(frames, anchor, tip):
    point, last = np.float32([[tip]]), None
    for image in decoded(frames, grey=True):
        if last is not None:
            point = cv2.calcOpticalFlowPyrLK(last, image, point, None, maxLevel=3)[0]
        last = image
        yield point[0, 0]


def csrt(frames, anchor, tip):
    images, tracker = decoded(frames), cv2.TrackerCSRT.create()
    half = max(12, round(0.15 * np.hypot(*(tip - anchor))))
    tracker.init(next(images), (round(tip[0]) - half, round(tip[1]) - half, 2 * half, 2 * half))
    yield tip
    for image in images:
        found, (x, y, width, height) = tracker.update(image)
        yield (x + width / 2, y + height / 2) if found else None


def plantcv(frames, anchor, tip):
    """Threshold a crop round the plant, skeletonise it, and take the end nearest the last tip."""
    from plantcv import plantcv as pcv

    for image in decoded(frames):
        margin = 0.5 * np.hypot(*(tip - anchor)) + 20
        x, y = np.maximum(np.minimum(tip, anchor) - margin, 0).astype(int)
        right, bottom = (np.maximum(tip, anchor) + margin).astype(int)
        green = np.ascontiguousarray(image[y:bottom, x:right, 1])
        mask = pcv.threshold.otsu(green, "light" if green.mean() > np.median(green) else "dark")
        ends = np.argwhere(pcv.morphology.find_tips(pcv.morphology.skeletonize(mask)))
        pcv.outputs.clear()
        if len(ends):
            ends = ends[:, ::-1] + (x, y)
            tip = ends[np.hypot(*(ends - tip).T).argmin()]
        yield tip if len(ends) else None


TRACKERS = {
    "growbox": growbox("apex"),
    "paper": growbox("paper"),
    "Lucas–Kanade": lucas_kanade,
    "CSRT": csrt,
    "PlantCV": plantcv,
}
