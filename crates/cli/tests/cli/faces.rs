use serde_json::json;

use crate::Desk;

/// A model of three people, a new photo of the second, and a stranger's photos.
fn trained() -> Desk {
    let desk = Desk::with_faces(4, 6);
    desk.rename("faces/person-4", "stranger");
    desk.rename("faces/person-2/6.pgm", "new.pgm");
    desk.ok("train faces --cropped -o model");
    desk
}

#[test]
fn the_demo_names_members_and_refuses_strangers() {
    let desk = Desk::new();
    let text = desk.ok("demo --keep out");
    assert!(
        text.contains("person-2  -> person-2") && text.contains("person-12 -> (unknown)"),
        "{text}"
    );
    desk.ok("verify out/demo.sparsid out/faces/person-2/1.pgm");
    desk.fails("demo --keep out", "already exists");
    let advice = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("  sparsid ")));
    assert_eq!(advice.len(), 2);
    for line in advice {
        let mut offline = desk.command(line);
        offline.current_dir(desk.path("out")).env_remove("SPARSID_MODELS");
        assert!(offline.output().unwrap().status.success(), "{line}");
    }
}

#[test]
fn identify_answers_in_input_order() {
    let desk = trained();
    let lines = desk.json("identify model new.pgm stranger faces/person-1/1.pgm");
    assert_eq!(lines.len(), 8);
    assert_eq!((&lines[0]["input"], &lines[0]["label"]), (&json!("new.pgm"), &json!("person-2")));
    assert!(lines[1..7].iter().all(|line| line["label"].is_null() && line["best"].is_string()));
    assert!(lines[0]["score"].as_f64() > lines[1]["score"].as_f64());
    assert_eq!(lines[7]["label"], "person-1");
    assert_eq!(
        lines,
        desk.json("identify model new.pgm stranger faces/person-1/1.pgm --threads 1")
    );

    let forced = &desk.json("identify model stranger/1.pgm --closed-set")[0];
    assert_eq!(forced["label"], lines[1]["best"]);
    assert!(desk.ok("identify model stranger/1.pgm").starts_with("stranger/1.pgm\t(unknown)\t0."));
}

#[test]
fn identify_goes_on_past_bad_inputs() {
    let desk = trained();
    desk.write("bad.jpg", "not a photo");
    desk.write("empty/README", "");
    let (stdout, stderr) = desk.exits(2, "identify model bad.jpg missing.png empty new.pgm");
    assert!(stdout.starts_with("new.pgm\tperson-2\t") && stdout.lines().count() == 1);
    assert!(["bad.jpg: ", "missing.png: ", "empty: "].iter().all(|name| stderr.contains(name)));
}

#[test]
fn verify_answers_with_its_exit_code() {
    let desk = trained();
    desk.write("black.pgm", [&b"P5 64 64 255 "[..], &[0; 4096]].concat());
    desk.ok("verify model new.pgm");
    desk.ok("verify model new.pgm --as person-2");
    for rejected in ["new.pgm --as person-1", "stranger/1.pgm", "black.pgm"] {
        assert!(desk.exits(1, &format!("verify model {rejected}")).0.starts_with("rejected"));
    }
    desk.fails("verify model new.pgm --as nobody", "nobody");
    desk.fails("verify model missing.pgm", "missing.pgm");
    desk.ok("verify model new.pgm black.pgm faces/person-2 --as person-2");
    let mixed = desk.exits(1, "verify model faces/person-1/1.pgm new.pgm --json").0;
    assert!(
        mixed.contains(r#""verdict":"ambiguous""#) && mixed.contains("frame 2 shows someone"),
        "{mixed}"
    );
}

#[test]
fn people_come_and_go() {
    let desk = Desk::with_faces(2, 5);
    let people = || desk.json("info model")[0]["people"].clone();
    desk.ok("enroll model Zoe\u{308} --cropped faces/person-1/1.pgm faces/person-1/2.pgm");
    desk.ok("enroll model other faces/person-2");
    desk.ok("enroll model Zoë faces/person-1/3.pgm");
    assert_eq!(people(), json!({"Zoë": 3, "other": 5}));
    desk.ok("verify model faces/person-1/4.pgm --as Zoë");

    desk.ok("forget model Zoë");
    assert_eq!(people(), json!({"other": 5}));
    assert!(!String::from_utf8_lossy(&desk.read("model")).contains("Zoë"));
    desk.exits(1, "verify model faces/person-1/4.pgm");
    desk.ok("forget model other");
    desk.fails("identify model faces", "nobody is enrolled");
}

#[test]
fn a_folder_of_several_people_does_not_become_one() {
    let desk = Desk::with_faces(3, 4);
    desk.ok("enroll model person-2 faces --cropped");
    desk.fails("enroll model someone faces", "none is `someone`");
    desk.rename("faces/person-3/1.pgm", "album/2019/1.pgm");
    desk.rename("faces/person-3/2.pgm", "album/2020/2.pgm");
    desk.ok("enroll model someone album");
    assert_eq!(desk.json("info model")[0]["people"], json!({"person-2": 4, "someone": 2}));
}

#[test]
fn ten_enrolments_at_once_lose_nobody() {
    let desk = Desk::with_faces(10, 2);
    let start = |i| {
        desk.command(&format!("enroll model p{i} faces/person-{i} --cropped")).output().unwrap()
    };
    std::thread::scope(|scope| {
        for i in 1..=10 {
            scope.spawn(move || assert!(start(i).status.success()));
        }
    });
    assert_eq!(desk.json("info model")[0]["people"].as_object().unwrap().len(), 10);
}

#[test]
fn a_failed_command_names_its_cause_and_changes_nothing() {
    let desk = trained();
    let before = ["model", "new.pgm"].map(|name| desk.read(name));
    desk.write("cut", &before[0][..before[0].len() / 2]);
    desk.write("empty/.DS_Store", "");
    desk.write("bad/someone/1.JPG", "");
    for (line, message) in [
        ("train bad --cropped -o model", "1.JPG"),
        ("train empty -o model", "empty: no photos"),
        ("train missing -o model", "missing"),
        ("train stranger -o model", "one sub-folder"),
        ("train faces -o new.pgm", "not a sparsid model"),
        ("train faces -o nowhere/model", "nowhere"),
        ("train faces --cropped -o model --dims 0", "dims"),
        ("train faces --cropped -o model --size 20x20", "features are pixels"),
        ("train faces --cropped -o model --features pixels --size 1024x1024", "512x512"),
        ("train faces --cropped -o model --robust --projection pca", "robust"),
        ("enroll model (unknown) new.pgm", "cannot be a name"),
        ("enroll model twin faces/person-1", "\"twin\" looks like \"person-1\""),
        ("forget model person-1 --photo 9", "no photo number 9"),
        ("rename model person-1 person-2", "force"),
        ("set model --threshold 2", "threshold must be"),
        ("set model --far 1% --cohort missing", "missing"),
        ("enroll model x bad", "1.JPG: the file is empty"),
        ("enroll model x new.pgm missing.pgm", "missing.pgm"),
        ("enroll model new.pgm stranger", "name comes first"),
        ("enroll model x new.pgm --solver omp", "another pipeline"),
        ("enroll new.pgm x stranger", "not a sparsid model"),
        ("forget model x", "\"x\""),
        ("forget missing x", "missing"),
        ("info cut", "damaged"),
        ("eval faces --cropped --split first:9", "nothing to test"),
        ("eval faces --cropped --split first:2 --report model", "not an .html page"),
    ] {
        desk.fails(line, message);
    }
    assert!(["model", "new.pgm"].map(|name| desk.read(name)) == before);
}

#[test]
fn a_cohort_is_never_named() {
    let desk = Desk::with_faces(15, 5);
    for person in ["person-1", "person-2"] {
        desk.rename(&format!("faces/{person}"), &format!("group/{person}"));
    }
    desk.ok("train group --cropped -o model --cohort faces --far 1%");
    let info = &desk.json("info model")[0];
    assert_eq!((&info["cohort"], &info["options"]["far"]), (&json!(13), &json!(0.01)));
    for line in desk.json("identify model faces --closed-set") {
        assert!(
            line["verdict"] != "accepted"
                && info["people"].get(line["label"].as_str().unwrap()).is_some()
        );
    }
}

#[test]
fn one_damaged_file_among_many_is_named_and_left_out() {
    let desk = trained();
    let whole = desk.read("stranger/1.pgm");
    desk.write("stranger/cut.pgm", &whole[..whole.len() / 2]);
    desk.write("stranger/empty.jpg", "");
    for line in ["enroll model new stranger", "verify model stranger --as new"] {
        let stderr = desk.exits(0, line).1;
        assert!(stderr.contains("cut.pgm: left out: damaged"), "{stderr}");
        assert!(stderr.contains("empty.jpg: left out: the file is empty"), "{stderr}");
    }
    assert_eq!(desk.json("info model")[0]["people"]["new"], 6);
    desk.fails("verify model stranger/empty.jpg stranger/cut.pgm", "empty.jpg: the file is empty");
}

#[test]
fn training_over_a_model_names_what_is_gone() {
    let desk = trained();
    let again = || desk.exits(0, "train faces -o model --cropped").1;
    assert!(!again().contains("gone"));
    desk.ok("enroll model gus stranger");
    desk.ok("enroll model person-2 new.pgm");
    desk.ok("set model --far 0.01%");
    let stderr = again();
    for gone in ["\"gus\"", "1 of the samples of \"person-2\"", "--far 0.01%"] {
        assert!(stderr.contains(gone), "{stderr}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_exit_status_tells_whether_the_model_changed() {
    let desk = trained();
    let status = |line| {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        desk.command(line).stdout(full).output().unwrap().status.code()
    };
    for line in ["forget model person-1", "rename model person-2 bo", "enroll model gus stranger"] {
        let before = desk.read("model");
        assert!(status(line) == Some(0) && desk.read("model") != before, "{line}");
    }
    assert_eq!(status("forget model person-1"), Some(2));
}
