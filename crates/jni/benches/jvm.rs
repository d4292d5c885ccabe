//! What Java adds to a call, and what a gallery adds to a process:
//! `cargo bench -p sparsid-jni --features vision`.

#[path = "../tests/jvm/host.rs"]
mod host;

use std::fs;
use std::hint::black_box;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

use host::{Host, output, rendered, trained};
use sparsid::{Gray, GrayImage, Recognizer, Rect};

const ROUNDS: usize = 101;
const CALLS: usize = 50;
/// The plane is as wide and high as a camera's, and is turned as a phone's front camera needs.
const PLANE: (usize, usize) = (640, 480);
const QUARTER_TURNS: i32 = 3;

fn main() {
    let people = rendered(10, 21);
    let host = Host::new("Costs", &people);
    println!("identify, median of {ROUNDS} rounds that alternate between Rust and Java");
    for (members, photos) in [(3, 7), (10, 20)] {
        let model = host.folder.path().join("rust.sparsid");
        trained(&people[..members], photos).save(&model).unwrap();
        let recognizer = Recognizer::load(model).unwrap();
        for scale in [1, 3] {
            let face = people[1][20].view();
            let face = face.resized(scale * face.width(), scale * face.height());
            print!("  {members:2} people × {photos:2} photos, ");
            compare(&host, &recognizer, &face.unwrap());
        }
    }
    if cfg!(target_os = "linux") {
        println!("resident memory that 10 people × 20 photos add to a JVM");
        let has_networks = cfg!(feature = "vision") && std::env::var_os("SPARSID_MODELS").is_some();
        let ways = [
            ("Gabor, loaded", "load"),
            ("Gabor, enrolled", "enrol"),
            ("SFace beside the networks, enrolled", "enrol-sface"),
            ("SFace beside the networks, loaded", "load-sface"),
        ];
        for (title, way) in &ways[..if has_networks { 4 } else { 2 }] {
            // A fixed heap and no compiler keep the JVM's own growth out of the figure.
            let still = ["-Xms16m", "-Xmx16m", "-XX:+AlwaysPreTouch", "-Xint"];
            // Left to itself, glibc keeps the large blocks that a fit has freed.
            for (settings, note) in [(None, ""), (Some("131072"), ", freed blocks returned")] {
                let settings = settings.map(|bytes| ("MALLOC_MMAP_THRESHOLD_", bytes));
                let printed = output(host.java(&still).arg(way).envs(settings));
                let [after, peak] = pair(&printed).map(|kilobytes| kilobytes * 1024e-6);
                println!("  {title}{note}: {after:.1} MB, and {peak:.1} MB at the peak");
            }
        }
    }
}

/// Times both languages on one face in a camera's plane, and checks that they agree.
fn compare(host: &Host, recognizer: &Recognizer, face: &GrayImage) {
    let ((width, height), (right, bottom)) = (PLANE, (face.width(), face.height()));
    let pixel = |x, y| face.view().get(x % right, y % bottom);
    let upright = GrayImage::from_fn(height, width, pixel).unwrap();
    let plane = upright.view().rotated(-QUARTER_TURNS).to_image();
    fs::write(host.folder.path().join("plane"), plane.pixels()).unwrap();
    let rect = Rect { x: 0, y: 0, width: right, height: bottom };
    let identify = || {
        let frame = Gray::new(black_box(plane.pixels()), width, height).unwrap();
        let face = frame.rotated(QUARTER_TURNS).crop(rect).unwrap();
        black_box(recognizer.identify(face).unwrap())
    };
    let expected = identify();
    assert_eq!(expected.label(), Some("person-1"));

    let mut java = host.java(&[]);
    let java = java.arg("time").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut java = java.spawn().unwrap();
    let mut requests = java.stdin.take().unwrap();
    let mut replies = BufReader::new(java.stdout.take().unwrap()).lines();
    let degrees = 90 * QUARTER_TURNS;
    let request = format!("{CALLS} {width} {height} {degrees} 0 0 {right} {bottom}\n");
    let round = |_| {
        requests.write_all(request.as_bytes()).unwrap();
        let [nanoseconds, score] = pair(&replies.next().unwrap().unwrap());
        assert_eq!(score as f32, expected.score);
        let start = Instant::now();
        (0..CALLS).for_each(|_| drop(identify()));
        [start.elapsed().as_secs_f64() * 1e6, nanoseconds / 1e3].map(|time| time / CALLS as f64)
    };
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    drop(requests);
    assert!(java.wait().unwrap().success());

    let median = |figure: fn(&[f64; 2]) -> f64| {
        let mut figures: Vec<_> = rounds.iter().map(figure).collect();
        *figures.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1
    };
    println!(
        "face {right:3}×{bottom}: Rust {:5.1} µs, Java {:5.1} µs, ratio {:.3}",
        median(|[rust, _]| *rust),
        median(|[_, java]| *java),
        median(|[rust, java]| java / rust),
    );
}

fn pair(line: &str) -> [f64; 2] {
    let (first, second) = line.trim().split_once(' ').unwrap();
    [first, second].map(|number| number.parse().unwrap())
}
