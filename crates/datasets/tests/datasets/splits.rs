use proptest::prelude::*;
use sparsid_datasets::Split;

#[test]
fn first_takes_each_class_in_order() {
    let labels = [7, 3, 7, 3, 7, 7, 9];
    let split = |text: &str| text.parse::<Split>().unwrap().apply(&labels, 0).unwrap();
    assert_eq!(split("first:2").train, [0, 1, 2, 3, 6]);
    assert_eq!(split("first:2").test, [4, 5]);
    assert_eq!(split("first:1:1").test, [2, 3]);
}

#[test]
fn bad_splits_are_explained() {
    for text in ["", "first", "first:0", "first:2:0", "first:-1", "random:1", "random:NaN", "x:1"] {
        let error = text.parse::<Split>().unwrap_err().to_string();
        assert!(error.contains("first:32:10"), "{text}: {error}");
    }
    let error = Split::Random(0.5).apply(&[0, 1, 2], 0).unwrap_err();
    assert!(error.to_string().contains("nothing to test"));
}

#[test]
fn random_follows_the_seed() {
    let split = |seed| Split::Random(0.5).apply(&[0; 40], seed).unwrap();
    assert_eq!(split(1), split(1));
    assert_ne!(split(1), split(2));
}

proptest! {
    #[test]
    fn random_divides_every_class(
        labels in prop::collection::vec(0..6usize, 7..80),
        share in 0.01..0.99f64,
        seed: u64,
    ) {
        let split = Split::Random(share).apply(&labels, seed).unwrap();
        let mut all = [split.train.clone(), split.test].concat();
        all.sort_unstable();
        prop_assert_eq!(all, (0..labels.len()).collect::<Vec<_>>());
        for &class in &labels {
            let size = labels.iter().filter(|&&label| label == class).count();
            let train = split.train.iter().filter(|&&i| labels[i] == class).count();
            prop_assert!(train >= 1 && (train < size || size == 1));
            prop_assert!((train as f64 - share * size as f64).abs() < 1.0);
        }
    }
}
