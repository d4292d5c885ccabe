//! The accuracy that the commands must reach on public data.

use crate::Desk;

#[track_caller]
fn assert_reaches(percent: f64, arguments: &str) {
    let found = &Desk::new().json(&format!("eval $DATA/{arguments} --closed-set"))[0];
    let reached = 100.0 * found["rank1"].as_f64().unwrap();
    assert!(reached > percent - 1e-9, "{arguments}: {reached}");
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn att_with_pixels_and_tabu_search() {
    for solver in ["homotopy", "omp", "fmp"] {
        let pipeline = format!("--features pixels --projection tabu --dims 100 --solver {solver}");
        assert_reaches(80.0, &format!("att --split first:5 {pipeline}"));
    }
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn yale_b_with_random_projections() {
    let pipeline =
        "--features pixels --size 84x96 --projection random --dims 120 --solver homotopy";
    assert_reaches(94.5, &format!("yaleb --split random:0.5 {pipeline}"));
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn att_with_defaults() {
    assert_reaches(98.5, "att --split first:5");
    assert_reaches(92.0, "att --split first:2");
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn yale_b_with_defaults() {
    assert_reaches(99.5, "yaleb --split first:32:10");
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn isolet_with_defaults() {
    assert_reaches(95.0, "isolet.csv --split random:0.5");
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn a_turned_photo_gets_the_answer_of_the_upright_one() {
    let desk = Desk::new();
    for shape in ["Portrait", "Landscape"] {
        desk.ok(&format!("enroll model {shape} $DATA/images/exif/{shape}_1.jpg --cropped"));
    }
    let lines = desk.json("identify model $DATA/images/exif");
    assert_eq!(lines.len(), 16);
    for line in lines {
        let label = line["label"].as_str().unwrap();
        assert!(
            line["input"].as_str().unwrap().contains(label) && line["score"].as_f64() > Some(0.8),
            "{line}"
        );
    }
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn folders_of_other_people_are_not_enrolled_as_one() {
    let desk = Desk::new();
    desk.fails("enroll model gus $DATA/att", "look like someone else");
    desk.fails("enroll model gus $DATA/att/s1 $DATA/att/s2 $DATA/att/s3", "look like someone else");
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn two_peoples_crops_are_never_one_member() {
    let desk = Desk::new();
    for pair in ["s1 $DATA/att/s2", "s3 $DATA/att/s4", "s5 $DATA/att/s6"] {
        desk.fails(&format!("enroll model gus $DATA/att/{pair}"), "two people");
    }
    desk.ok("enroll model gus $DATA/att/s1");
    desk.fails("enroll model gus $DATA/att/s2", "someone else than \"gus\"");
}
