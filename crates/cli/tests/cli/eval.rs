use serde_json::json;

use crate::{Desk, tables::table};

#[test]
fn a_misfiled_photo_is_the_one_mistake() {
    let desk = Desk::with_faces(6, 6);
    desk.rename("faces/person-1/6.pgm", "faces/person-2/7.pgm");
    let found = &desk.json("eval faces --cropped --split first:4")[0];
    assert_eq!(
        json!([found["train"], found["test"], found["rank1"]]),
        json!([24, 12, 11.0 / 12.0])
    );
    assert_eq!(
        found["confusions"],
        json!([{"truth": "person-2", "answer": "person-1", "count": 1}])
    );
    assert!(found["mistakes"][0]["input"].as_str().unwrap().ends_with("7.pgm"));

    let text = desk.ok("eval faces --cropped --split first:4 --report page.html");
    for expected in ["91.67% (11 of 12)", "person-2 taken for person-1", "too few for a rate"] {
        assert!(text.contains(expected), "{text}");
        assert!(String::from_utf8(desk.read("page.html")).unwrap().contains(expected));
    }
    let page = String::from_utf8(desk.read("page.html")).unwrap();
    assert!(page.matches("src=\"data:image/jpeg").count() >= 4);
    assert_eq!(page.matches("src=").count(), page.matches("src=\"data:").count());
    // Scores, ranks, and the one mistake's code.
    assert_eq!(page.matches("<svg").count(), 3);
    let first = |text| page.find(text).unwrap();
    assert!(first("members refused") < first("let in as another"));
    assert!(first("let in as another") < first("rank-1"));
    assert!(page.contains("takes 300 samples of strangers to measure, not 36"));
}

#[test]
fn people_only_in_the_test_set_are_strangers() {
    let desk = Desk::with_faces(3, 5);
    desk.rename("faces/person-3", "test/person-3");
    desk.rename("faces/person-1/5.pgm", "test/person-1/5.pgm");
    let open = &desk.json("eval faces --cropped --test test")[0]["open_set"];
    assert_eq!(json!([open["members"], open["strangers"], open["held_out"]]), json!([1, 5, false]));
    assert_eq!(json!([open["members_accepted"], open["strangers_accepted"]]), json!([1.0, 0.0]));
}

#[test]
fn folds_repeats_and_dimensions_make_a_table_and_a_plot() {
    let desk = Desk::with_faces(4, 6);
    let line =
        "eval faces --cropped --split kfold:3 --repeats 2 --dims 2,9 --seed 7 --occlude block:0.2";
    let found = &desk.json(line)[0];
    assert_eq!(json!([found["occlusion"], found["settings"]["dims"]]), json!(["block:0.2", 9]));
    assert!(found["settings"]["penalty"].as_f64() > Some(0.0));
    let runs = found["series"][0]["runs"].as_array().unwrap().iter();
    let runs: Vec<_> = runs.map(|run| json!([run["settings"]["seed"], run["fold"]])).collect();
    assert_eq!(json!(runs), json!([[7, 1], [7, 2], [7, 3], [8, 1], [8, 2], [8, 3]]));

    let text = desk.ok(&format!("{line} --report page.html"));
    assert!(text.contains("mean ± SD of 6 runs") && text.contains("\n  2 dimensions"), "{text}");
    assert!(String::from_utf8(desk.read("page.html")).unwrap().contains("Accuracy by dimensions"));
}

#[test]
fn experiments_that_make_no_sense_are_refused() {
    let desk = Desk::with_faces(2, 2);
    desk.write("table.csv", table());
    desk.fails("eval faces --cropped --split first:1 --repeats 3", "unless the split");
    desk.fails("eval faces --cropped --split random:1 --repeats 0", "repeats must be");
    desk.fails("eval faces --cropped --split first:1 --dims 4,0", "dims must be");
    desk.fails("eval faces --cropped --split ar:scarf", "26");
    desk.fails("eval table.csv --split first:1 --occlude rows:0-1", "not pictures");
    desk.fails("train faces --cropped -o model --dims 2,3", "only in `sparsid eval`");
}

#[cfg(unix)]
#[test]
fn a_report_that_cannot_be_written_leaves_the_old_one() {
    let desk = Desk::with_faces(2, 2);
    desk.write("page.html", "old");
    // A limit on the size of files fails a write as a full disk does.
    let limited = r#"trap '' XFSZ; ulimit -f 1; "$0" eval faces --cropped --split first:1 --report page.html"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", limited, env!("CARGO_BIN_EXE_sparsid")]).current_dir(desk.path(""));
    let output = shell.output().unwrap();
    assert_eq!((output.status.code(), desk.read("page.html")), (Some(2), b"old".to_vec()));
    assert!(String::from_utf8(output.stdout).unwrap().contains("rank-1"));
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 2);
}

#[test]
fn names_stay_text_in_the_report() {
    let desk = Desk::new();
    let hostile = format!("{}a,0,1,0\n", table()).replace("\na,", "\n<script>x</script> & \"y\",");
    desk.write("table.csv", hostile);
    desk.ok("eval table.csv --split first:5 --report page.html");
    let page = String::from_utf8(desk.read("page.html")).unwrap();
    assert!(
        page.contains("<h3>&lt;script&gt;x&lt;/<wbr>script&gt; &amp; &quot;y&quot; taken for b")
    );
    assert!(!page.contains("<script"));
}

#[test]
fn every_projection_and_solver_is_reached() {
    let desk = Desk::with_faces(4, 6);
    let projections =
        ["none", "random", "greedy", "tabu", "elad", "duarte", "pca", "whiten", "slpp"];
    for (projection, solver) in projections.iter().zip(["homotopy", "omp", "fmp"].iter().cycle()) {
        let flags =
            format!("--features pixels --size 12x14 --projection {projection} --solver {solver}");
        let found =
            &desk.json(&format!("eval faces --cropped --split first:4 --closed-set {flags}"))[0];
        assert_eq!(
            json!([found["options"]["projection"], found["options"]["solver"]]),
            json!([projection, solver])
        );
        assert!(found["rank1"].as_f64() >= Some(0.5), "{projection}: {}", found["rank1"]);
    }
}
