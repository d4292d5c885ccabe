use serde_json::json;

use crate::Desk;

/// Classes `a`, `b` and `c`, each along one of the columns `x`, `y` and `z`.
pub fn table() -> String {
    let row = |i: usize| {
        let cell = |axis| f32::from(axis == i % 3) + 0.01 * ((i * 7 + axis * i * i) % 11) as f32;
        format!("{},{:.2},{:.2},{:.2}\n", ["a", "b", "c"][i % 3], cell(0), cell(1), cell(2))
    };
    format!("label,x,y,z\n{}", String::from_iter((0..30).map(row)))
}

#[test]
fn columns_are_matched_by_name() {
    let desk = Desk::new();
    desk.write("train.csv", table());
    desk.write(
        "probes.csv",
        "\u{feff}Probes;;\r\nZ;note;y;x\r\n1,05;fine;0;0\r\n;;\r\n0;;0;0,9\r\n",
    );
    desk.write("short.csv", "x,y\n1,0\n");
    desk.ok("train train.csv -o model");
    let lines = desk.json("identify model probes.csv --closed-set");
    let answers: Vec<_> = lines.iter().map(|line| json!([line["row"], line["label"]])).collect();
    assert_eq!(answers, [json!([1, "c"]), json!([2, "a"])]);
    desk.fails("identify model short.csv", "short.csv: no column `z`");
    desk.fails("identify model .", "takes a table");
    desk.fails("train train.csv -o model --features pixels", "for photos");
}

#[test]
fn enroll_takes_only_the_named_class_of_a_mixed_table() {
    let desk = Desk::new();
    desk.write("mixed.csv", table());
    desk.write("plain.csv", "z,y,x\n1,0,0\n0.9,0.1,0\n");
    desk.ok("enroll model a mixed.csv");
    desk.ok("enroll model new plain.csv");
    desk.fails("enroll model d mixed.csv", "none is `d`");
    assert_eq!(desk.json("info model")[0]["people"], json!({"a": 10, "new": 2}));
}

#[test]
fn labels_come_from_any_column_or_file() {
    let desk = Desk::new();
    desk.write("train.csv", table().replace("label", "kind"));
    desk.write("test.svm", "a 1:1\nb 2:1\nc 3:1\n");
    desk.write("bare.txt", "1 0 0\n0 1 0\n0 0 1\n");
    desk.write("names.txt", "a\nb\nc\n");
    desk.fails("eval train.csv --split first:5", "--label");
    for line in [
        "eval train.csv --label kind --split first:5",
        "eval train.csv --label kind --test test.svm",
        "eval bare.txt --labels names.txt --test bare.txt --test-labels names.txt",
    ] {
        assert_eq!(desk.json(line)[0]["rank1"], 1.0, "{line}");
    }
}

#[test]
fn a_rate_takes_rows_enough_and_the_default_promises_none() {
    let desk = Desk::new();
    desk.write("train.csv", table());
    assert!(desk.ok("train train.csv -o model").contains("nothing about unseen classes"));
    let before = desk.read("model");
    desk.fails("set model --far 0.1%", "takes 1000 samples");
    desk.fails("train train.csv -o model --far 0.01%", "takes 10000 samples");
    assert!(desk.read("model") == before);
    assert!(desk.ok("set model --far 5%").contains("5% of strangers"));
    desk.ok("set model --default");
    assert!(desk.read("model") == before);
}

#[test]
fn rows_that_do_not_differ_give_no_tabu_projection() {
    let desk = Desk::new();
    desk.write("zeros.csv", format!("label,x,y\n{}", "a,0,0\nb,0,0\n".repeat(3)));
    desk.fails("train zeros.csv -o model --projection tabu", "do not differ");
}
