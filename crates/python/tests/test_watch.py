import numpy as np
import pytest
from PIL import Image
from sparsid import Recognizer

EMPTY = np.full((240, 320), 110, np.uint8)


@pytest.fixture
def turning(outside):
    """Gives the frames of one of UMIST's heads, from profile to frontal."""
    outside("SPARSID_MODELS")

    def frame(path):
        room = EMPTY.copy()
        room[36:204, 91:229] = Image.open(path).convert("L").resize((138, 168))
        return room

    folder = outside("SPARSID_DATA") / "umist"
    return lambda person: [frame(path) for path in sorted((folder / person).iterdir())]


@pytest.fixture
def model(turning):
    return Recognizer.train({"ada": turning("p1")[-2:]})


def test_each_visit_gives_one_event(model, turning):
    ada, gap = turning("p1"), [EMPTY] * 15
    frames = [*ada, *gap, *turning("p2"), *gap, *[ada[-1]] * 10]
    events = list(model.watch(frames, fps=10))
    assert [(e.label, e.verdict, bool(e)) for e in events] == [
        ("ada", "accepted", True),
        (None, "unknown", False),
        (None, "not-live", False),
    ]
    assert list(model.watch((i / 10, frame) for i, frame in enumerate(frames))) == events
    assert [e.label for e in model.watch(frames, fps=10, liveness=False)] == ["ada", None, "ada"]


def test_the_state_asks_for_the_turn(model, turning):
    ada, states = turning("p1")[::-1], []

    def camera():
        for frame in [EMPTY] * 2 + [ada[0]] * 5 + ada:
            yield frame
            states.append(watch.state)

    watch = model.watch(camera(), fps=10)
    welcome, *_ = watch
    assert welcome.label == "ada"
    assert list(dict.fromkeys(states)) == ["empty", "looking", "turn your head", "welcome"]


def test_the_model_follows_its_file(model, turning, tmp_path):
    path, visit = tmp_path / "model", [*turning("p1"), *[EMPTY] * 15]
    model.enroll("bo", turning("p2")[-2:])
    model.save(path)

    def camera():
        yield from visit
        path.rename(tmp_path / "away")
        yield from visit
        assert watch.state == "no model"
        (tmp_path / "away").rename(path)
        Recognizer.update(path, lambda stored: stored.forget("ada"))
        yield from visit

    watch = model.watch(camera(), fps=10)
    with pytest.warns(UserWarning, match="nobody is accepted"):
        assert [event.verdict for event in watch] == ["accepted", "unknown"]


def test_bad_input_names_its_cause(model):
    for error, cause, call in [
        (TypeError, "`frames`", lambda: model.watch("door.mp4")),
        (ValueError, "`fps`", lambda: model.watch([], fps=0)),
        (ValueError, "earlier", lambda: list(model.watch([(1, EMPTY), (0, EMPTY)]))),
        (ValueError, "finds faces", lambda: Recognizer(detect=False).watch([])),
    ]:
        with pytest.raises(error, match=cause):
            call()
