"""OpenCV's side of `recognition_peers` and `photo_peers`: reads a job as JSON, and prints its timings."""

import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from timing import fastest

# The stubs of OpenCV's contributed modules do not match the modules.
cv2: Any = import_module("cv2")

Job = dict[str, Any]
RECOGNISERS = {
    # OpenCV's documentation recommends 80 components, which is faster than its default of all.
    "Eigenfaces": partial(cv2.face.EigenFaceRecognizer_create, 80),
    "Fisherfaces": cv2.face.FisherFaceRecognizer_create,
    "LBPH": cv2.face.LBPHFaceRecognizer_create,
}


def timed(work: Callable[[], Any]) -> Job:
    seconds, answers = fastest(work)
    return {"seconds": seconds, "answers": answers}


def grey(paths: list[str]) -> list[Any]:
    return [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in paths]


def predict(model: Any, images: list[Any]) -> list[int]:
    return [model.predict(image)[0] for image in images]


def train(job: Job) -> Job:
    """Trains each recogniser on decoded crops, names others, and saves it if there is a folder."""
    gallery, probes, results = grey(job["gallery"]), grey(job["probes"]), {}
    labels = np.array(job["labels"], np.int32)

    def trained(name: str) -> Any:
        model = RECOGNISERS[name]()
        model.train(gallery, labels)
        return model

    for name in RECOGNISERS:
        seconds, model = fastest(partial(trained, name))
        results[name] = [seconds, timed(partial(predict, model, probes))]
        if job["folder"]:
            # Base64 loads several times faster than the default text.
            model.write(f"{job['folder']}/{name}.yml?base64")
    return results


def files(job: Job) -> Job:
    """Reads and names files with each saved recogniser, which is loaded first if `cold`."""
    size = tuple(job["size"])

    def load(name: str) -> Any:
        model = RECOGNISERS[name]()
        model.read(f"{job['folder']}/{name}.yml")
        return model

    def name_one(model: Any, path: str) -> int:
        flag = cv2.IMREAD_REDUCED_GRAYSCALE_8 if job["reduced"] else cv2.IMREAD_GRAYSCALE
        image = cv2.imread(path, flag)
        if image.shape[::-1] != size:
            image = cv2.resize(
                image, size, interpolation=cv2.INTER_AREA if job["reduced"] else cv2.INTER_LINEAR
            )
        return int(model.predict(image)[0])

    def name_all(name: str, loaded: Any) -> list[int]:
        work = partial(name_one, load(name) if job["cold"] else loaded)
        return list((pool.map if job["threads"] > 1 else map)(work, job["probes"]))

    with ThreadPoolExecutor(job["threads"]) as pool:
        return {name: timed(partial(name_all, name, load(name))) for name in RECOGNISERS}


def write_jpegs(job: Job) -> None:
    """Saves each source as a JPEG: as it is, or as a 12-megapixel photo with a camera's grain."""
    random = np.random.default_rng(0)
    for source, target in job["files"]:
        image = cv2.imread(source, cv2.IMREAD_GRAYSCALE)
        if job["large"]:
            margin = round(job["margin"] * image.shape[0])
            image = cv2.copyMakeBorder(image, *[margin] * 4, cv2.BORDER_REPLICATE)
            image = cv2.resize(image, (3000, 4000), interpolation=cv2.INTER_CUBIC)
            grainy = image + 4 * random.standard_normal(image.shape, np.float32)
            image = (
                (grainy[..., None] * np.array([0.9, 1, 1.05], np.float32))
                .clip(0, 255)
                .astype(np.uint8)
            )
        cv2.imwrite(target, image, [cv2.IMWRITE_JPEG_QUALITY, 92])


def detector(job: Job) -> Callable[[Any], Any]:
    network = cv2.FaceDetectorYN.create(job["yunet"], "", (320, 320), 0.6)

    def detect(image: Any) -> Any:
        if tuple(network.getInputSize()) != image.shape[1::-1]:
            network.setInputSize(image.shape[1::-1])
        return network.detect(image)[1]

    return detect


def landmarks(job: Job) -> list[list[float]]:
    """The landmarks of the most confident face in each photo, at the photo's own size."""
    detect = detector(job)
    return [detect(cv2.imread(path))[0, 4:14].tolist() for path in job["probes"]]


def photos(job: Job) -> Job:
    """Reads, shrinks, detects, aligns and embeds; the answer is the nearest photo's label."""
    cv2.setNumThreads(job["threads"])
    detect, sface = detector(job), cv2.FaceRecognizerSF.create(job["sface"], "")

    def embed(path: str, flag: int) -> Any:
        image = cv2.imread(path, flag)
        scale = min(1, 640 / max(image.shape))
        faces = detect(cv2.resize(image, None, fx=scale, fy=scale))
        vector = sface.feature(sface.alignCrop(image, faces[faces[:, 2].argmax()] / scale))[0]
        return vector / np.linalg.norm(vector)

    def name_all(flag: int) -> list[int]:
        return [job["labels"][(gallery @ embed(path, flag)).argmax()] for path in job["probes"]]

    gallery = np.array([embed(path, cv2.IMREAD_COLOR) for path in job["gallery"]])
    flags = {"full": cv2.IMREAD_COLOR, "reduced": cv2.IMREAD_REDUCED_COLOR_4}
    return {name: timed(partial(name_all, flag)) for name, flag in flags.items()}


TASKS: list[Callable[[Job], Any]] = [train, files, write_jpegs, landmarks, photos]

if __name__ == "__main__":
    cv2.setNumThreads(1)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    task = next(task for task in TASKS if task.__name__ == sys.argv[1])
    json.dump(task(json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))), sys.stdout)
