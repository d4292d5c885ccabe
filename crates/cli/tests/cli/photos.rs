//! Whole photos, made of news portraits pasted on a canvas.

use std::{env, fs, path::PathBuf};

use image::{Rgb, RgbImage, imageops};
use serde_json::Value;
use sparsid::{Encoder, Error, Options, Recognizer, SILENT, Samples};
use sparsid_datasets::{Dataset, Folder, Split};

use crate::Desk;

const ADA: &str = "Amelie_Mauresmo";
const BOB: &str = "Alejandro_Toledo";

pub fn variable(name: &str) -> PathBuf {
    env::var_os(name).unwrap_or_else(|| panic!("{name} is not set")).into()
}

impl Desk {
    /// Saves a 1600×1200 photo of these people: each one's name, portrait, left, top and side.
    fn scene(&self, file: &str, people: &[(&str, usize, i64, i64, u32)]) {
        let mut canvas = RgbImage::from_pixel(1600, 1200, Rgb([70, 90, 110]));
        for &(name, number, x, y, side) in people {
            let path = variable("SPARSID_DATA").join(format!("lfw/{name}/{name}_{number:04}.jpg"));
            let portrait = image::open(path).unwrap().into_rgb8();
            let portrait = imageops::resize(&portrait, side, side, imageops::Triangle);
            imageops::replace(&mut canvas, &portrait, x, y);
        }
        self.write(file, []);
        canvas.save(self.path(file)).unwrap();
    }

    fn with_scenes() -> Self {
        let desk = Self::new();
        for (person, name) in [("ada", ADA), ("bob", BOB)] {
            for number in 1..=3 {
                desk.scene(
                    &format!("people/{person}/{number}.jpg"),
                    &[(name, number, 400, 200, 800)],
                );
            }
        }
        desk.scene("wall.jpg", &[]);
        desk
    }
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn large_photos_are_searched_and_doubtful_ones_are_never_learned() {
    let desk = Desk::with_scenes();
    desk.scene("people/ada/wall.jpg", &[]);
    desk.scene("people/ada/pair.jpg", &[(ADA, 4, 250, 350, 500), (BOB, 4, 850, 350, 500)]);
    let (stdout, stderr) = desk.exits(0, "train people -o m");
    assert!(stdout.contains("6 photos"), "{stdout}");
    for part in [
        "Detecting faces",
        "SFace",
        "wall.jpg: left out: no face",
        "pair.jpg: left out: the choice",
    ] {
        assert!(stderr.contains(part), "{stderr}");
    }
    desk.scene("new.jpg", &[(ADA, 6, 400, 200, 800)]);
    let before = desk.read("m");
    desk.fails("enroll m eve wall.jpg", "no photo of \"eve\" has one face");
    desk.fails("enroll m ada people/ada/1.jpg --cropped", "another pipeline");
    assert!(desk.read("m") == before);
    assert!(desk.ok("enroll m ada people/ada/1.jpg new.jpg wall.jpg").contains("Enrolled 1 photo"));

    desk.ok("verify m people/bob/2.jpg --as bob");
    assert!(desk.exits(1, "verify m wall.jpg").0.contains("no face"));
    let nobody = &desk.json("identify m wall.jpg --closed-set")[0];
    assert_eq!((&nobody["verdict"], &nobody["label"]), (&"no-face".into(), &Value::Null));

    assert!(!desk.exits(0, "train people -o crops --cropped --force").1.contains("Detecting"));
    desk.fails("identify crops wall.jpg --annotate out", "--detect");
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn every_face_is_named_by_the_very_network_that_learned_it() {
    let desk = Desk::with_scenes();
    fs::copy(
        variable("SPARSID_MODELS").join(sparsid_datasets::Asset::SFACE.name),
        desk.path("net.onnx"),
    )
    .unwrap();
    desk.ok("train people -o m --features onnx:net.onnx");
    let group =
        [(ADA, 5, 30, 800, 200), ("Angelina_Jolie", 1, 1150, 300, 400), (BOB, 5, 450, 250, 650)];
    desk.scene("group.jpg", &group);
    let original = desk.read("group.jpg");

    let faces = desk.json("identify m group.jpg --annotate .");
    let labels: Vec<_> = faces.iter().map(|face| face["label"].as_str()).collect();
    assert_eq!(labels, [Some("bob"), None, Some("ada")]);
    let copy = image::open(desk.path("group-2.jpg")).unwrap().into_rgb8();
    for (face, &(_, _, left, top, side)) in faces.iter().zip(group.iter().rev()) {
        let [x, y, width, height]: [u32; 4] = serde_json::from_value(face["box"].clone()).unwrap();
        let centre = [left, top].map(|edge| edge as u32 + side / 2);
        assert!((x..x + width).contains(&centre[0]) && (y..y + height).contains(&centre[1]));
        assert!(width < side * 2 / 3, "{face}");
        let Rgb([red, green, _]) = copy[(x + 1, y + height / 2)];
        assert!(red.abs_diff(green) > 50 && (green > red) == face["label"].is_string(), "{face}");
    }
    assert!(desk.read("group.jpg") == original);
    desk.ok("verify m group.jpg --as bob");
    desk.exits(1, "verify m group.jpg --as ada");

    let mut network = desk.read("net.onnx");
    let middle = network.len() / 2;
    network[middle] ^= 1;
    desk.write("net.onnx", network);
    desk.fails("identify m group.jpg", "net.onnx: not the network that the model was made with");
    fs::remove_file(desk.path("net.onnx")).unwrap();
    // It is SFace under another name, and so is found where the makers' file is kept.
    desk.ok("verify m group.jpg");
    let lacking = desk.command("verify m group.jpg").env_remove("SPARSID_MODELS").output().unwrap();
    assert!(String::from_utf8_lossy(&lacking.stderr).contains("SPARSID_MODELS"), "{lacking:?}");
    assert!(desk.ok("info m").contains("net.onnx"));
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn gabor_features_name_aligned_news_photos() {
    let found =
        &Desk::new().json("eval $DATA/lfw --split first:10 --features gabor --closed-set")[0];
    assert!(found["rank1"].as_f64().unwrap() >= 0.87, "{}", found["rank1"]);
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn a_door_with_small_frames_admits_its_member_and_nobody_else() {
    let (desk, folder) = (Desk::new(), Folder::open(variable("SPARSID_DATA").join("lfw")).unwrap());
    let room = RgbImage::from_fn(320, 240, |x, y| Rgb([(x / 40 * 50 + y / 30 * 20) as u8; 3]));
    let frame = |file: &str, photo: Option<usize>| {
        let mut frame = room.clone();
        if let Some(photo) = photo {
            let portrait = image::open(&folder.paths()[photo]).unwrap().into_rgb8();
            imageops::replace(
                &mut frame,
                &imageops::resize(&portrait, 180, 180, imageops::Triangle),
                70,
                30,
            );
        }
        desk.write(file, []);
        frame.save(desk.path(file)).unwrap();
    };
    (0..5).for_each(|photo| frame(&format!("ada/{photo}.png"), Some(photo)));
    (1..31).for_each(|person| frame(&format!("strangers/{person}.png"), Some(20 * person)));
    [("ada/odd.png", Some(21)), ("new.png", Some(7)), ("twin.png", Some(8)), ("room.png", None)]
        .into_iter()
        .for_each(|(file, photo)| frame(file, photo));

    let stderr = desk.exits(0, "enroll m ada ada").1;
    assert!(stderr.contains("odd.png: left out: it looks like someone else"), "{stderr}");
    assert!(desk.json("identify m strangers").iter().all(|line| line["verdict"] == "unknown"));
    assert!(desk.exits(1, "verify m room.png").0.contains("no face"));
    desk.ok("verify m new.png room.png twin.png");
    desk.exits(1, "verify m new.png twin.png strangers/2.png");
    desk.fails("enroll m twin twin.png", "\"twin\" looks like \"ada\"");
    desk.fails("enroll m crowd strangers", "look like someone else");
    desk.fails("enroll m pair strangers/3.png strangers/4.png", "two people");
    desk.fails("enroll m ada strangers/3.png", "someone else than \"ada\"");
    desk.ok("compare new.png twin.png");
    desk.exits(1, "compare new.png strangers/1.png");
    desk.fails("compare new.png room.png", "room.png: no face");
}

#[test]
fn no_size_makes_a_photo_a_crop() {
    let desk = Desk::with_faces(1, 1);
    let face = image::open(desk.path("faces/person-1/1.pgm")).unwrap();
    desk.write("frames/ada/1.png", []);
    for (width, height) in [(92, 112), (96, 96), (200, 200), (320, 240)] {
        let frame = face.resize_exact(width, height, imageops::Triangle);
        frame.save(desk.path("frames/ada/1.png")).unwrap();
        let mut offline = desk.command("train frames -o m");
        let offline = offline.env("SPARSID_MODELS", desk.path("none")).output().unwrap();
        let stderr = String::from_utf8_lossy(&offline.stderr);
        assert!(stderr.contains("SPARSID_MODELS") && stderr.contains("--cropped"), "{stderr}");
        assert!(offline.status.code() == Some(2) && !desk.path("m").exists());
    }
    desk.ok("train frames -o m --cropped");
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn verify_judges_the_largest_face_if_it_is_at_the_door() {
    let desk = Desk::with_scenes();
    desk.ok("train people -o m");
    let model = String::from_utf8_lossy(&desk.read("m")).into_owned();
    assert!(model.contains("\"face_recognition_sface") && !model.contains("models/"));

    let stranger = ("Angelina_Jolie", 1, 960, 280, 640);
    desk.scene("behind.jpg", &[(ADA, 5, 600, 400, 400), stranger]);
    let answer: Value =
        serde_json::from_str(&desk.exits(1, "verify m behind.jpg --json").0).unwrap();
    assert_eq!((&answer["verdict"], &answer["faces"]), (&"unknown".into(), &2.into()));
    desk.scene("before.jpg", &[(BOB, 5, 600, 400, 400), (ADA, 5, 960, 280, 640)]);
    let answer = desk.ok("verify m before.jpg --as ada");
    assert!(answer.contains("the largest of "), "{answer}");

    desk.scene("far.jpg", &[(ADA, 5, 0, 0, 180)]);
    assert!(desk.exits(1, "verify m far.jpg --explain").0.contains("too small to be at the door"));
    assert_eq!(desk.json("identify m far.jpg")[0]["label"], "ada");
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn enrolment_keeps_a_clear_majority_of_distinct_photos() {
    let desk = Desk::with_scenes();
    desk.fails("enroll m x people/ada people/bob", "two people");
    for shift in 0..6 {
        desk.scene(&format!("copies/{shift}.jpg"), &[(BOB, 1, 400 + 3 * shift, 200, 800)]);
    }
    let (stdout, stderr) = desk.exits(0, "enroll m ada copies people/ada");
    assert!(stdout.contains("Enrolled 3 photos"), "{stdout}");
    assert!(stderr.matches("copies").count() == 6 && !stderr.contains("people"), "{stderr}");
}

#[test]
fn detection_is_for_photos_and_a_network_must_be_one() {
    let desk = Desk::with_faces(2, 2);
    desk.write("table.csv", "label,x,y\na,1,2\nb,2,1\n");
    desk.fails("train table.csv -o m --detect", "are for photos");
    desk.fails(
        "train faces -o m --cropped --features onnx:table.csv",
        "table.csv: not a usable ONNX network",
    );
    desk.fails("train faces -o m --detect --cropped", "cannot be used with");
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn sface_names_news_photos_and_keeps_strangers_out() {
    let yunet = variable("SPARSID_MODELS").join("face_detection_yunet_2023mar.onnx");
    let encoder =
        Encoder::embedding(variable("SPARSID_MODELS").join(sparsid_datasets::Asset::SFACE.name))
            .unwrap()
            .detecting(yunet)
            .unwrap();
    let folder = Folder::open(variable("SPARSID_DATA").join("lfw")).unwrap();
    let all = Samples::from_dataset(&encoder, &folder, SILENT).unwrap();
    let parts = "first:10".parse::<Split>().unwrap().apply(all.labels(), 0).unwrap();
    let probes = all.select(&parts.test);
    let train = |people: std::ops::Range<usize>| {
        let own = parts.train.iter().copied().filter(|&i| people.contains(&all.labels()[i]));
        Recognizer::train(all.select(&own.collect::<Vec<_>>()), Options::default()).unwrap()
    };

    let model = train(0..31);
    let rank1 = model.evaluate(&probes, SILENT).unwrap().rank1;
    let (mut members, mut strangers) = (0.0, 0.0);
    for group in 0..10 {
        let open =
            train(3 * group..3 * group + 3).evaluate_open_set(&probes, SILENT).unwrap().unwrap();
        members += open.members_accepted / 10.0;
        strangers += open.strangers_accepted / 10.0;
    }
    println!(
        "rank 1: {rank1:.4}; groups of three accept {members:.4} of members, {strangers:.4} of strangers"
    );
    assert!(rank1 >= 0.995 && members >= 0.98 && strangers <= 0.001);

    let (loaded, photo) =
        (Recognizer::from_bytes(&model.to_bytes().unwrap()).unwrap(), folder.image(10).unwrap());
    assert!(matches!(loaded.identify(&photo), Err(Error::NetworksClosed)));
    loaded.encoder().open_networks(variable("SPARSID_MODELS")).unwrap();
    assert_eq!(loaded.identify(&photo).unwrap().label(), Some(all.name_of(10)));
}

#[test]
#[ignore = "needs SPARSID_DATA and SPARSID_MODELS"]
fn a_model_remembers_how_its_network_is_fed() {
    let desk = Desk::with_scenes();
    let sface = variable("SPARSID_MODELS").join(sparsid_datasets::Asset::SFACE.name);
    fs::copy(sface, desk.path("net.onnx")).unwrap();
    desk.ok("train people -o m --features onnx:net.onnx --channels bgr --levels bytes");
    assert!(desk.json("info m")[0].to_string().contains("bgr bytes"));
    desk.fails("train people -o n --features onnx:net.onnx --levels signed", "nearly the same");
    desk.fails("train people -o n --channels bgr", "onnx:FILE");
}
