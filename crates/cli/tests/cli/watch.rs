//! A camera at a door, on videos that are put together from public sets.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{fs, thread};

use image::{GrayImage, Luma, imageops};
use serde_json::{Value, json};
use sparsid_datasets::list_photos;

use crate::Desk;
use crate::photos::variable;

const SIZE: (u32, u32) = (400, 300);
/// A member of UMIST who turns, and a stranger who does.
const ADA: &str = "umist/p1";
const OTHER: &str = "umist/p2";

fn files(folder: &str) -> Vec<PathBuf> {
    list_photos(variable("SPARSID_DATA").join(folder)).unwrap().photos
}

fn folders(set: &str) -> Vec<Vec<PathBuf>> {
    files(set).chunk_by(|a, b| a.parent() == b.parent()).map(<[_]>::to_vec).collect()
}

fn open(path: &Path) -> GrayImage {
    image::open(path).unwrap().into_luma8()
}

/// A room with these pictures in it, side by side.
fn room(pictures: &[&GrayImage]) -> GrayImage {
    let mut room =
        GrayImage::from_fn(SIZE.0, SIZE.1, |x, y| Luma([(90 + x / 40 * 5 + y / 60 * 9) as u8]));
    let share = SIZE.0 / pictures.len().max(1) as u32;
    for (picture, place) in pictures.iter().zip(0..) {
        let left = i64::from(place * share + share / 2) - i64::from(picture.width() / 2);
        imageops::replace(&mut room, *picture, left, i64::from(SIZE.1 - picture.height()) / 2);
    }
    room
}

/// One person of UMIST, from profile to frontal.
fn turning(frames: &[PathBuf]) -> Vec<GrayImage> {
    frames
        .iter()
        .map(|frame| imageops::resize(&open(frame), 138, 168, imageops::Triangle))
        .collect()
}

fn alone(pictures: &[GrayImage]) -> Vec<GrayImage> {
    pictures.iter().map(|picture| room(&[picture])).collect()
}

fn header(fps: usize) -> String {
    format!("YUV4MPEG2 W{} H{} F{fps}:1 Cmono\n", SIZE.0, SIZE.1)
}

fn y4m(frames: &[GrayImage]) -> Vec<u8> {
    frames
        .iter()
        .flat_map(|frame| [b"FRAME\n", frame.as_raw().as_slice()])
        .flatten()
        .copied()
        .collect()
}

/// Each event's name, or its verdict.
fn outcomes(events: &[Value]) -> Vec<&str> {
    events.iter().map(|it| it["label"].as_str().or(it["verdict"].as_str()).unwrap()).collect()
}

#[track_caller]
fn assert_not_live(events: &[Value]) {
    let outcomes = outcomes(events);
    assert!(outcomes.contains(&"not-live") && !outcomes.contains(&"ada"), "{events:?}");
}

impl Desk {
    fn enrol<'a>(&self, name: &str, photos: impl IntoIterator<Item = &'a PathBuf>) {
        let mut command = self.command(&format!("enroll m {name} --detect"));
        let output = command.args(photos).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// A model of one person's last two, frontal, photos.
    fn with_member(frames: &[PathBuf]) -> Self {
        let desk = Self::new();
        desk.enrol("ada", frames.iter().rev().take(2));
        desk
    }

    fn start_watch(&self, flags: &str) -> Child {
        let mut command = self.command(&format!("watch m - --json {flags}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn watch(&self, frames: &[GrayImage], fps: usize, flags: &str) -> Vec<Value> {
        let mut door = self.start_watch(flags);
        let mut input = door.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            scope.spawn(move || input.write_all(&[header(fps).into_bytes(), y4m(frames)].concat()));
            door.wait_with_output().unwrap()
        });
        assert!(output.status.success(), "{output:?}");
        output.stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
    }

    /// Has ffmpeg make a video file.
    fn film(&self, frames: &[GrayImage], file: &str) {
        self.write("raw.y4m", [header(10).into_bytes(), y4m(frames)].concat());
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-loglevel", "error", "-i", "raw.y4m", "-q:v", "2", &format!("file:{file}")]);
        assert!(ffmpeg.current_dir(self.path("")).status().unwrap().success());
    }
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn members_who_turn_are_accepted_once() {
    let mut accepted = [0, 0];
    for frames in folders("umist") {
        let (desk, mut video) = (Desk::with_member(&frames), alone(&turning(&frames)));
        let slow = desk.watch(&video, 10, "");
        video.reverse();
        for (accepted, events) in accepted.iter_mut().zip([slow, desk.watch(&video, 30, "")]) {
            assert!(outcomes(&events).iter().filter(|it| **it == "ada").count() <= 1, "{events:?}");
            *accepted += usize::from(outcomes(&events).contains(&"ada"));
        }
    }
    println!("{accepted:?} of 20 heads are accepted");
    // At 30 frames a second the whole turn takes 0.6 s.
    assert!(accepted[0] >= 19 && accepted[1] >= 18, "{accepted:?}");
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn no_real_print_is_accepted() {
    let person = |frame: &PathBuf| {
        frame.parent().unwrap().file_name().unwrap().to_str().unwrap()[..4].to_owned()
    };
    let (live, mut recognised) = (files("nuaa/live"), 0);
    for prints in folders("nuaa/print").chunk_by(|a, b| person(&a[0]) == person(&b[0])) {
        let desk = Desk::new();
        desk.enrol(
            "ada",
            live.iter().filter(|photo| person(photo) == person(&prints[0][0])).step_by(5),
        );
        for (frames, fps) in prints.iter().zip([5, 25].into_iter().cycle()) {
            let events =
                desk.watch(&Vec::from_iter(frames.iter().map(|frame| open(frame))), fps, "");
            assert!(!outcomes(&events).contains(&"ada"), "{:?}", frames[0]);
            recognised += usize::from(outcomes(&events).contains(&"not-live"));
        }
    }
    // Otherwise they would stay out for being bad pictures, and show nothing of the turn.
    println!("{recognised} of 35 prints are recognised, and not live");
    assert!(recognised >= 25, "{recognised}");
}

/// The picture as a pinhole camera sees it when it is turned about its upright axis.
fn tilted(picture: &GrayImage, degrees: f32) -> GrayImage {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let [middle, level] = [picture.width(), picture.height()].map(|side| side as f32 / 2.0);
    GrayImage::from_fn(picture.width(), picture.height(), |x, y| {
        let (x, y, distance) = (x as f32 - middle, y as f32 - level, 4.0 * middle);
        let across = x * distance / (distance * cos - x * sin);
        let down = y * (distance + across * sin) / distance;
        imageops::interpolate_bilinear(picture, middle + across, level + down)
            .unwrap_or(Luma([100]))
    })
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn photos_that_are_tilted_or_swapped_or_stand_beside_a_turning_head_are_not_live() {
    for photos in folders("lfw").iter().step_by(3) {
        let (desk, photo) = (Desk::new(), open(&photos[0]));
        desk.enrol("ada", &photos[..5]);
        let video =
            Vec::from_iter((-20..=20).map(|step| room(&[&tilted(&photo, 3.0 * step as f32)])));
        let events = desk.watch(&video, 15, "");
        assert_not_live(&events);
    }
    let stranger = turning(&files(OTHER));
    for frames in folders("umist").iter().filter(|frames| **frames != files(OTHER)).step_by(2) {
        let (desk, member) = (Desk::with_member(frames), turning(frames));
        let swapped = Vec::from_iter((0..24).map(|i| room(&[&member[[18, 8][i / 3 % 2]]])));
        let beside = Vec::from_iter(stranger.iter().map(|head| room(&[&member[18], head])));
        let aslant = room(&[&member[14]]);
        let aslant = Vec::from_iter((-12..=12).map(|step| tilted(&aslant, 5.0 * step as f32)));
        assert!(!outcomes(&desk.watch(&aslant, 10, "")).contains(&"ada"), "{:?}", frames[0]);
        for video in [swapped, beside] {
            assert_not_live(&desk.watch(&video, 10, ""));
        }
    }
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn each_visit_has_one_event_and_a_picture_on_the_wall_has_one_in_all() {
    let desk = Desk::with_member(&files(ADA));
    let (member, stranger) = (turning(&files(ADA)), turning(&files(OTHER)));
    let stay = |pictures: &[&GrayImage]| vec![room(pictures); 15];
    assert!(desk.watch(&stay(&[]), 10, "").is_empty());

    let visits = [
        alone(&member),
        stay(&[&member[18]]),
        stay(&[]),
        alone(&stranger),
        stay(&[]),
        stay(&[&member[18]]),
    ];
    let events = desk.watch(&visits.concat(), 10, "");
    assert_eq!(outcomes(&events), ["ada", "unknown", "not-live"]);
    let keys = Vec::from_iter(events[0].as_object().unwrap().keys().map(String::as_str));
    assert_eq!(keys, ["box", "frames", "label", "score", "time", "verdict"]);
    assert!(events[0]["time"].as_f64() < Some(1.9) && events[1]["label"].is_null(), "{events:?}");
    assert_eq!(
        outcomes(&desk.watch(&visits.concat(), 10, "--no-liveness")),
        ["ada", "unknown", "ada"]
    );

    let wall = stay(&[&member[18]]);
    let blocked = [&wall[..], &stay(&[&stranger[18]]), &wall].concat();
    assert_eq!(outcomes(&desk.watch(&blocked, 10, "")), ["not-live", "unknown"]);
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn events_come_at_once_and_follow_the_model() {
    let desk = Desk::with_member(&files(ADA));
    desk.enrol("bo", files(OTHER).iter().rev().take(2));
    let visit = y4m(&[alone(&turning(&files(ADA))), vec![room(&[]); 20]].concat());
    let mut door = desk.start_watch("");
    let mut input = door.stdin.take().unwrap();
    let mut events = BufReader::new(door.stdout.take().unwrap()).lines();
    input.write_all(header(10).as_bytes()).unwrap();
    let mut next = || serde_json::from_str::<Value>(&events.next().unwrap().unwrap()).unwrap();

    input.write_all(&visit).unwrap();
    assert_eq!(next()["label"], "ada");
    let model = desk.read("m");
    fs::remove_file(desk.path("m")).unwrap();
    input.write_all(&visit).unwrap();
    desk.write("m", model);
    desk.ok("forget m ada");
    input.write_all(&visit).unwrap();
    assert_eq!(json!([next()["verdict"]]), json!(["unknown"]));
    drop(input);
    let output = door.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("nobody is accepted").count(), 1);
}

#[test]
#[ignore = "needs SPARSID_DATA, SPARSID_MODELS and ffmpeg"]
fn a_video_file_is_enrolled_and_watched_and_refused_elsewhere() {
    let (desk, video) = (Desk::new(), alone(&turning(&files(ADA))));
    desk.film(&[video.clone(), video.clone()].concat(), "ada:1.mp4");
    desk.film(&video, "door.mjpeg");
    desk.film(&vec![room(&[]); 3], "room.mkv");
    desk.ok("enroll m ada ada:1.mp4");
    let kept = desk.json("info m")[0]["samples"].as_u64().unwrap();
    assert!((2..19).contains(&kept), "{kept}");
    assert!(desk.ok("enroll m ada ada:1.mp4").contains("Enrolled 0"));
    desk.fails("enroll m bo room.mkv", "room.mkv: no frame has one face");
    desk.fails("enroll m bo door.mjpeg", "looks like \"ada\"");

    let other = alone(&turning(&files(OTHER)));
    desk.film(&other, "other.mp4");
    desk.film(&[&video[..], &other].concat(), "both.mp4");
    desk.film(&[vec![video[18].clone(); 60], other].concat(), "passer.mp4");
    desk.fails("enroll m ada other.mp4", "someone else");
    desk.fails("enroll n cy both.mp4", "two people");
    desk.fails("enroll n cy passer.mp4", "two people");
    desk.fails("enroll n both.mp4 other.mp4", "name comes first");

    assert_eq!(outcomes(&desk.json("watch m door.mjpeg")), ["ada"]);
    for line in [
        "identify m door.mjpeg",
        "verify m ada:1.mp4",
        "compare door.mjpeg room.mkv",
        "train room.mkv -o n",
    ] {
        desk.fails(line, "sparsid watch");
    }
    desk.write("text.mp4", "no video");
    desk.fails("watch m text.mp4", "text.mp4: ffmpeg");
    desk.fails("watch m missing.mp4", "missing.mp4");
    desk.fails("watch m -", "standard input: it has no video");
    let lacking = desk.command("watch m door.mjpeg").env("PATH", "").output().unwrap();
    assert!(String::from_utf8_lossy(&lacking.stderr).contains("apt install ffmpeg"));
}

#[test]
#[ignore = "needs SPARSID_DATA, SPARSID_MODELS and ffmpeg"]
fn a_stream_that_ends_is_an_error_and_its_password_is_not_shown() {
    let desk = Desk::with_member(&files(ADA));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://door:hunter2@{}/?key=hunter2", listener.local_addr().unwrap());
    let face = y4m(&[room(&[&turning(&files(ADA))[18]])]);
    let camera = thread::spawn(move || {
        let mut stream = listener.accept().unwrap().0;
        BufReader::new(&stream).lines().map(Result::unwrap).find(String::is_empty);
        write!(stream, "HTTP/1.0 200 OK\r\n\r\n{}", header(10)).unwrap();
        for _ in 0..40 {
            stream.write_all(&face).unwrap();
            thread::sleep(std::time::Duration::from_millis(100));
        }
    });
    let watch = |line: &str| {
        let output = desk.command(line).env_remove("http_proxy").output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()).concat()
    };
    let ended = watch(&format!("watch m {address} --no-liveness"));
    camera.join().unwrap();
    let refused = watch(&format!("watch m {address}"));
    assert!(ended.contains("\tada\t") && ended.contains("stopped sending"), "{ended}");
    assert!(refused.contains("refused"), "{refused}");
    for text in [
        ended,
        refused,
        watch(&format!("identify m {address}")),
        watch(&format!("watch {address} m")),
    ] {
        assert!(!text.contains("hunter2"), "{text}");
    }
}

#[test]
fn a_model_of_crops_watches_nothing() {
    let desk = Desk::with_faces(1, 2);
    desk.ok("train faces -o m --cropped");
    desk.fails("watch m -", "finds faces");
}
