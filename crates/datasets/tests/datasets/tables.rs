use proptest::prelude::*;
use sparsid_datasets::{Columns, Table, TableOptions};

use crate::{file, real_data};

const CLEAN: &str = "label,x,y\nZoë,1.5,-2\nb c,0.25,1200\nZoë,3,4e-2\n";
const VALUES: [f32; 6] = [1.5, -2.0, 0.25, 1200.0, 3.0, 0.04];

fn read(content: impl AsRef<[u8]>, options: &TableOptions) -> Result<Table, String> {
    let file = file(content);
    Table::open(&file, options).map_err(|error| error.to_string())
}

fn plain(content: impl AsRef<[u8]>) -> Result<Table, String> {
    read(content, &TableOptions::default())
}

fn named(names: &[&str]) -> Columns {
    Columns::Named(names.iter().map(|name| name.to_string()).collect())
}

fn applying(columns: Columns) -> TableOptions {
    TableOptions { columns: Some(columns), labels_optional: true, ..TableOptions::default() }
}

#[track_caller]
fn assert_fails(result: Result<Table, String>, expected: &str) {
    let message = result.unwrap_err();
    assert!(message.contains(expected), "{message}");
}

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}}}\n");
    [&b"\x93NUMPY\x01\0"[..], &[header.len() as u8, 0], header.as_bytes(), data].concat()
}

#[test]
fn spreadsheet_forms_read_like_the_clean_one() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let texts = [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', ",,\n,,,,\n\n"),
        CLEAN.replace("label", " Label"),
        CLEAN.replace('ë', "e\u{308}").replace('-', "\u{2212}"),
        CLEAN.replace("1200", "\"1,200\""),
        CLEAN.replace("1200\n", "1200\nlabel,x,y\n"),
        "file,label,x,y,Remarks\na1.wav,Zoë,1.5,-2,\nb1.wav,b c,0.25,1200,noisy\nc.wav,Zoë,3,0.04,"
            .to_owned(),
        format!("Results,,\nExported,2026,\n,,\n{CLEAN}"),
        format!("sep=;\nTrial 3, final\n{european}"),
        european.replace("1200", "1.200"),
        european.replace("1200", "1\u{a0}200,0"),
        format!("# {CLEAN}"),
        format!("# label, then x, then y\n{CLEAN}"),
        CLEAN.replace("label", "Class"),
        CLEAN.replace("label", "target"),
        "# x y label\n1.5 -2 Zoë\n0.25 1200 \"b c\"\n3 0.04 Zoë".to_owned(),
        "x,y,label\n1,1.5,-2,Zoë\n2,0.25,1200,b c\n3,3,0.04,Zoë".to_owned(),
        "'x' 'y' 'label'\n'9' 1.5 -2 'Zoë'\n'a' 0.25 1200 'b c'\n'4' 3 0.04 'Zoë'"
            .replace('\'', "\""),
        ",x,y,label\n0,1.5,-2,Zoë\n1,0.25,1200,b c\n2,3,0.04,Zoë".to_owned(),
        "ID,label,x,y\n7,Zoë,\"1,5\",-2\n8,b c,\"0,25\",1200\n9,Zoë,3,\"0,04\"".to_owned(),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let shown = String::from_utf8_lossy(&bytes);
        let table = plain(&bytes).unwrap_or_else(|error| panic!("{shown}: {error}"));
        assert_eq!(table.values(), VALUES, "{shown}");
        assert_eq!(table.columns(), &named(&["x", "y"]), "{shown}");
        assert_eq!(table.labels(), &["Zoë", "b c", "Zoë"].into_iter().collect(), "{shown}");
    }
}

#[test]
fn faults_are_named_by_row_and_column() {
    for (cell, expected) in [
        ("", "row 2, column `y`: the cell is empty"),
        ("n/a", "row 2, column `y`: `n/a` is not a finite number"),
        ("NaN", "`NaN` is not a finite"),
        ("1e60", "`1e60` is not a finite"),
        ("\"1,2,3\"", "`1,2,3` is not a finite"),
        ("\"1,2\"", "different decimal marks"),
        ("1,2", "row 2, column 4: `2` is under no heading"),
    ] {
        assert_fails(plain(CLEAN.replace("1200", cell)), expected);
    }
    assert_fails(plain(CLEAN.replace("b c", "")), "row 2: the label is empty");
    assert_fails(plain(CLEAN.replace(",y", ",x")), "columns 2 and 3 are both named `x`");
    assert_fails(plain(CLEAN.replace("label", "kind")), "--label");
    assert_fails(plain(format!("{CLEAN}Total,4.75,1198")), "row 4: `Total` looks like a summary");
    assert_fails(plain("label,x,y\na,1,NA\nb,2,NA"), "row 1, column `y`");
    assert_fails(plain("label,x,y\na,1,oops\nb,2,3"), "row 1, column `y`");
    assert_fails(plain("label,x\n\"a\nb\",1"), "row 1: the label");
    assert_fails(plain("label\tx\na\t1,234\nb\t17\n"), "`1,234` is ambiguous");
    assert_fails(plain("label;x\na;1.234\nb;17\n"), "`1.234` is ambiguous");
    assert_fails(plain(b"label,x\nZo\xeb,1\n"), "row 1, column 1: not UTF-8");
    assert_fails(plain("label,x\n"), "no rows");
    assert_fails(plain(""), "no rows");
    assert_fails(plain("PK\x03\x04"), "save the sheet as CSV");
}

#[test]
fn the_label_and_ignored_columns_go_by_name_or_number() {
    let options = |label: &str, ignore: &str| TableOptions {
        label_column: Some(label.into()),
        ignore: vec![ignore.into()],
        ..TableOptions::default()
    };
    let by_name = read("file,x,Class\na.wav,1,7\nb.wav,2,8", &options("class", "file")).unwrap();
    let by_number = read("a.wav  1 7\n b.wav 2   8", &options("3", "1")).unwrap();
    for table in [by_name, by_number] {
        assert_eq!((table.values(), table.labels().name_of(1)), (&[1.0, 2.0][..], "8"));
    }
}

#[test]
fn a_model_finds_its_columns_by_name() {
    let options = applying(named(&["x", "y"]));
    for text in ["Y,note,x\n2,fine,1\n", "1,2\n", "label,x,y\n,1,2\n", "Probes\nx;y\n1;2"] {
        assert_eq!(read(text, &options).unwrap().values(), [1.0, 2.0], "{text}");
    }
    assert_fails(read("x,z\n1,2\n", &options), "no column `y`");
    assert_fails(read("1,2,3\n", &options), "3 columns of features, but the model has 2");
    let wavelengths = applying(named(&["400", "450"]));
    assert_eq!(read("450,400\n2,1\n", &wavelengths).unwrap().values(), [1.0, 2.0]);
    let integers = read("5,6\n1,0\n7,8\n", &applying(named(&["0", "1"]))).unwrap();
    assert_eq!(integers.rows().len(), 3);
}

#[test]
fn truth_values_are_numbers() {
    let table = plain("p,q,label\nTrue,no,true\nFALSE,Yes,false\ntrue,NO,true").unwrap();
    assert_eq!(table.values(), [1.0, 0.0, 0.0, 1.0, 1.0, 0.0]);
    assert_eq!(table.labels().names(), ["true", "false"]);
}

#[test]
fn no_column_that_may_be_a_feature_is_dropped() {
    let rows = String::from_iter((0..300).map(|i| format!("n{i},{i},a\n")));
    assert_eq!(plain(format!("file,x,label\n{rows}")).unwrap().columns(), &named(&["x"]));
    assert_fails(plain(format!("file,x,label\n{rows}n7,1,b")), "row 301, column `file`");
    assert_fails(plain("hue,x,label\nred,1,a\nblue,2,b\nred,3,a"), "--ignore");
    assert_fails(plain("row,x,label\n1,1,a\n2,2,b\n1,3,a"), "row 3, column `row`");
    assert_fails(plain("label,x,y\nada,1,2,3\nbo,4,5,6"), "under no heading");
    let table = plain("index,note,label\n1.33,4,water\n1.5,5,glass").unwrap();
    assert_eq!(table.columns(), &named(&["index", "note"]));
}

#[test]
fn a_lone_class_target_or_y_holds_the_labels() {
    for header in ["a,b,y", "x,y,class", "400,450,Target"] {
        let table = plain(format!("{header}\n1,2,7\n3,4,8")).unwrap();
        assert_eq!((table.values(), table.labels().name_of(1)), (&[1.0, 2.0, 3.0, 4.0][..], "8"));
    }
    assert_eq!(plain("class,label\n1,a\n2,b").unwrap().columns(), &named(&["class"]));
    assert_fails(plain("a,class,target\n1,2,3"), "either `class` or `target`");
    for text in ["x,y,kind\n1,2,3", "a,y\n1,0.37", "1,2,target\n3,4,other\n5,6,target"] {
        assert_fails(plain(text), "--label");
    }
    assert_eq!(read("y,b\n1,2", &applying(named(&["b", "y"]))).unwrap().values(), [2.0, 1.0]);
}

#[test]
fn labels_are_classes_however_they_are_written() {
    let names = |labels: &str| {
        let rows = String::from_iter(labels.split(' ').map(|label| format!("\n1;{label}")));
        plain(format!("x;label{rows}")).map(|table| table.labels().names().join(" "))
    };
    assert_eq!(names("1 1.0 +1 1,0 1.000e+00 -0.0 0 5.0e-01 0.5").unwrap(), "1 0 0.5");
    let distinct = "7 007 1.1 1.10 2E3 2000 Na none";
    assert_eq!(names(distinct).unwrap(), distinct);
    assert_eq!(plain("x,label\n1,oak\n2,Oak.").unwrap().warnings().len(), 1);
    for missing in ["NA", "nan", "#N/A", "?"] {
        assert!(names(&format!("a {missing} b")).unwrap_err().contains("row 2"));
    }
}

#[test]
fn a_header_of_numbers_is_read_or_named_and_never_becomes_a_sample() {
    let third = TableOptions { label_column: Some("3".into()), ..TableOptions::default() };
    let (fractions, wholes) = ("0.5,2,1\n4.5,3,0\n".repeat(3), "5,2,1\n4,3,0\n".repeat(3));
    for header in ["1,2,3", "0,1,2"] {
        assert_eq!(read(format!("{header}\n{fractions}"), &third).unwrap().rows().len(), 6);
        assert_fails(read(format!("{header}\n{wholes}"), &third), "may be a header");
    }
    assert_fails(read(format!("2019,2020,kind\n{fractions}"), &third), "may be a header");
    let rows = |text, width| read(text, &applying(Columns::Counted(width))).unwrap().rows().len();
    assert_eq!(rows("0,1,2,3,4,5\n9,3,0,0,1,7", 6), 1);
    assert_eq!(rows(",0,1\n0,9,3", 2), 1);
    assert_eq!(rows("1,2,3\n4,5,6", 3), 2);
    assert_fails(plain("a,1,2\nb,3,4\nlabel,x,y\na,5,6"), "no header row");
}

#[test]
fn a_file_of_labels_may_have_a_heading() {
    let labels = |text: &str| {
        let labels = file(text);
        let options = TableOptions { label_file: Some(labels.path().into()), ..Default::default() };
        read("p,q\n1,2\n3,4\n5,6\n7,8", &options).map(|table| table.labels().names().join(" "))
    };
    for heading in ["", "target\n", "# label\n", "species\n", "y\n"] {
        assert_eq!(labels(&format!("{heading}y\nn\ny\nn")).unwrap(), "y n", "{heading}");
    }
    assert_eq!(labels(",class\n0,1.0\n1,2.0\n2,1\n3,2").unwrap(), "1 2");
    assert!(labels("target\na\nb\na").unwrap_err().contains("3 labels for 4 rows"));
    assert!(labels("a\nb\nc\nd\ne").unwrap_err().contains("5 labels for 4 rows"));
    assert!(labels("a\nb\nNA\na").unwrap_err().contains("row 3"));
}

#[test]
fn a_bad_first_row_is_never_mistaken_for_a_title() {
    let options = applying(Columns::Counted(4));
    assert_fails(read("1,,,\n1,2,3,4\n5,6,7,8\n", &options), "row 1");
    assert_fails(read("1,NA,NA,NA\n1,2,3,4\n5,6,7,8\n", &options), "row 1");
}

#[test]
fn libsvm_files_agree_on_their_indices() {
    let train = plain("# from 0\n+1 0:1 2:3\n-1 qid:4 1:2 # note\n1.0\n").unwrap();
    assert_eq!(train.values(), [1.0, 0.0, 3.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(train.labels().ids(), [0, 1, 0]);
    let probes = read("0 1:5 9:9\n", &applying(train.columns().clone())).unwrap();
    assert_eq!(probes.values(), [0.0, 5.0, 0.0]);
    assert_eq!(read("0 1:5\n", &applying(Columns::Counted(2))).unwrap().values(), [5.0, 0.0]);
    assert_fails(read("0 3:5\n", &applying(Columns::Counted(2))), "past the model's 2 columns");
    assert_fails(plain("1 1:1\n2 1:x\n"), "line 2: `1:x`");
    assert_fails(plain("1 1:1 1:2\n"), "twice");
}

#[test]
fn npy_arrays_take_labels_from_a_second_file() {
    let doubles: Vec<_> = [1.0f64, 2.0, 3.0, 4.0, 5.0, 6.0].map(f64::to_be_bytes).concat();
    let arrays = [
        npy(">f8", "False", "(2, 3)", &doubles),
        npy("|u1", "True", "(2, 3)", &[1, 4, 2, 5, 3, 6]),
    ];
    let label_files = [
        b"7\r\n8\r\n\r\n".to_vec(),
        b"id,Label\n1,7\n2,8".to_vec(),
        npy("<i2", "False", "(2,)", &[7, 0, 8, 0]),
        npy("<U1", "False", "(2,)", b"7\0\0\08\0\0\0"),
    ];
    let with_labels = |array: &[u8], labels: &[u8]| {
        let labels = file(labels);
        read(array, &TableOptions { label_file: Some(labels.path().into()), ..Default::default() })
    };
    for (array, labels) in arrays.iter().cycle().zip(&label_files) {
        let table = with_labels(array, labels).unwrap();
        assert_eq!(table.values(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
        assert_eq!(table.labels().names(), ["7", "8"]);
    }
    assert_fails(with_labels(&arrays[0], b"a\nb\nc"), "3 labels for 2 rows");
    assert_fails(plain(&arrays[0]), "--labels");
    assert_fails(plain(npy("<f8", "False", "(9, 3)", &doubles)), "cut short");
    assert_fails(plain(npy("<f4", "False", "(1, 1)", &f32::NAN.to_le_bytes())), "row 1, column 1");
}

#[test]
fn tables_past_a_limit_are_refused() {
    assert_fails(plain(npy("<f4", "False", "(900000, 200000)", &[])), "values");
    assert_fails(plain("0 1:1 240000:1\n".repeat(4000)), "99% zeros");
    assert_fails(plain("1 4000000000:1\n"), "columns, which is the limit");
    assert_fails(
        plain(format!("label,x\n{}", "a,1\n".repeat(1_000_200))),
        "rows, which is the limit",
    );
    let unlabelled = TableOptions { labels_optional: true, ..TableOptions::default() };
    assert_fails(read("0,".repeat(3_000_000), &unlabelled), "columns, which is the limit");
}

proptest! {
    #[test]
    fn any_numbers_survive_any_dialect(
        rows in prop::collection::vec(prop::array::uniform3(-5000.0..5000.0f32), 1..6),
        (delimiter, decimal) in prop::sample::select(
            &[(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), (" ", ".")][..]
        ),
    ) {
        let mut text = ["a", "b", "c", "label"].join(delimiter);
        for row in &rows {
            let cells = row.map(|value| format!("{value:.9}").replace('.', decimal));
            text += &format!("\n{}{delimiter}3", cells.join(delimiter));
        }
        let table = plain(text).unwrap();
        prop_assert!(table.values().iter().zip(rows.concat()).all(|(a, b)| (a - b).abs() < 1e-8));
        prop_assert_eq!(table.rows().len(), rows.len());
    }

    #[test]
    fn no_text_causes_a_panic(text in "(label|[0-9]{1,4}|[-,;.:\"# é\t\n]){0,40}") {
        for options in [TableOptions::default(), applying(Columns::Counted(2))] {
            if let Ok(table) = read(&text, &options) {
                prop_assert_eq!(table.values().len() % table.columns().count(), 0);
            }
        }
    }
}

#[test]
#[ignore = "needs SPARSID_DATA"]
fn isolet_has_its_published_shape() {
    let table = Table::open(real_data("isolet.csv"), &TableOptions::default()).unwrap();
    let shape = (table.rows().len(), table.columns().count(), table.labels().names().len());
    assert_eq!(shape, (1560, 617, 26));
}
