use serde_json::json;

use crate::{Desk, tables::table};

#[test]
fn a_misfiled_photo_is_the_one_mistake() {
    let desk = Desk::with_faces(6, 6);
    desk.rename("faces/person-1/6.pgm", "faces/person-2/7.pgm");
    let found = &desk.json("eval faces --split first:4")[0];
    assert_eq!(
        json!([found["train"], found["test"], found["rank1"]]),
        json!([24, 12, 11.0 / 12.0])
    );
    assert_eq!(
        found["confusions"],
        json!([{"truth": "person-2", "answer": "person-1", "count": 1}])
    );
    assert!(found["mistakes"][0]["input"].as_str().unwrap().ends_with("7.pgm"));

    let text = desk.ok("eval faces --split first:4 --report page.html");
    for expected in ["91.67% (11 of 12)", "person-2 taken for person-1", "equal error rate"] {
        assert!(text.contains(expected), "{text}");
        assert!(String::from_utf8(desk.read("page.html")).unwrap().contains(expected));
    }
    let page = String::from_utf8(desk.read("page.html")).unwrap();
    assert!(page.matches("src=\"data:image/jpeg").count() >= 4);
    assert_eq!(page.matches("src=").count(), page.matches("src=\"data:").count());
    assert_eq!(page.matches("<svg").count(), 3);
}

#[test]
fn people_only_in_the_test_set_are_strangers() {
    let desk = Desk::with_faces(3, 5);
    desk.rename("faces/person-3", "test/person-3");
    desk.rename("faces/person-1/5.pgm", "test/person-1/5.pgm");
    let open = &desk.json("eval faces --test test")[0]["open_set"];
    assert_eq!(json!([open["members"], open["strangers"], open["held_out"]]), json!([1, 5, false]));
    assert_eq!(json!([open["members_accepted"], open["strangers_accepted"]]), json!([1.0, 0.0]));
}

#[test]
fn names_stay_text_in_the_report() {
    let desk = Desk::new();
    let hostile = format!("{}a,0,1,0\n", table()).replace("\na,", "\n<script>x</script> & \"y\",");
    desk.write("table.csv", hostile);
    desk.ok("eval table.csv --split first:5 --report page.html");
    let page = String::from_utf8(desk.read("page.html")).unwrap();
    assert!(page.contains("<h3>&lt;script&gt;x&lt;/script&gt; &amp; &quot;y&quot; taken for b"));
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
        let found = &desk.json(&format!("eval faces --split first:4 --closed-set {flags}"))[0];
        assert_eq!(
            json!([found["options"]["projection"], found["options"]["solver"]]),
            json!([projection, solver])
        );
        assert!(found["rank1"].as_f64() >= Some(0.5), "{projection}: {}", found["rank1"]);
    }
}
