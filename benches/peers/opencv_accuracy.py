"""Print the accuracy of OpenCV's three recognisers against the number of components, as JSON.

The one argument is a folder with `job.json` and `photos.u8`, which `cargo xtask reproduce` writes.
"""

import json
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


def main(folder: Path) -> None:
    """Train each recogniser once, and score it at each number of components."""
    job = json.loads((folder / "job.json").read_text())
    photos = np.fromfile(folder / "photos.u8", np.uint8).reshape(-1, job["height"], job["width"])
    labels = np.array(job["labels"], np.int32)
    train, test = job["train"], job["test"]

    def percent_correct(names: NDArray[np.int32]) -> float:
        return float(100 * np.mean(names == labels[test]))

    def predictions(recogniser: Any) -> NDArray[np.int32]:
        recogniser.train(list(photos[train]), labels[train])
        return np.array([recogniser.predict(photo)[0] for photo in photos[test]])

    def by_components(recogniser: Any) -> list[float]:
        # Training for fewer components only cuts the list of eigenvectors short, and takes as long.
        predicted = predictions(recogniser)
        flat = photos.reshape(len(photos), -1)
        scores = (flat - recogniser.getMean()) @ recogniser.getEigenVectors()

        def nearest(dims: int) -> NDArray[np.int32]:
            known, probes = scores[train, :dims], scores[test, :dims]
            distances = (known**2).sum(axis=1) - 2 * probes @ known.T
            return np.asarray(labels[train][distances.argmin(axis=1)])

        if (nearest(max(job["dims"])) != predicted).any():
            sys.exit("the nearest neighbours differ from OpenCV's own predictions")
        return [percent_correct(nearest(dims)) for dims in job["dims"]]

    most = max(job["dims"])
    lbph = percent_correct(predictions(cv2.face.LBPHFaceRecognizer.create()))
    accuracy = {
        "Eigenfaces": by_components(cv2.face.EigenFaceRecognizer.create(most)),
        # Fisherfaces has at most one component fewer than there are people, and LBPH has none.
        "Fisherfaces": by_components(cv2.face.FisherFaceRecognizer.create(most)),
        "LBPH": [lbph] * len(job["dims"]),
    }
    print(json.dumps(accuracy))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
