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
    for text in
        ["", "first:0", "first:2:0", "random:1.0", "random:0", "random:NaN", "kfold:1", "ar:hat"]
    {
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

#[test]
fn a_whole_number_is_a_count_of_samples() {
    let labels = [[0; 9].as_slice(), &[1; 2]].concat();
    let split = |seed| "random:3".parse::<Split>().unwrap().apply(&labels, seed).unwrap();
    assert_eq!((split(0).train.len(), split(0).test.len()), (3 + 2, 6));
    assert_ne!(split(0), split(1));
}

#[test]
fn ar_splits_go_by_the_numbers_of_its_photos() {
    let labels = [[0; 26], [1; 26]].concat();
    let split = |name: &str| name.parse::<Split>().unwrap().apply(&labels, 0).unwrap();
    assert_eq!(split("ar:sessions").test[..7], [13, 14, 15, 16, 17, 18, 19]);
    assert_eq!(split("ar:sunglasses").test, [7, 20, 33, 46]);
    assert_eq!(split("ar:scarf").test, [10, 23, 36, 49]);
    assert_eq!(split("ar:scarf").train[..8], [0, 1, 2, 3, 13, 14, 15, 16]);
    let error = "ar:scarf".parse::<Split>().unwrap().apply(&labels[1..], 0).unwrap_err();
    assert!(error.to_string().contains("one has 25"));
}

proptest! {
    #[test]
    fn folds_test_each_sample_once_and_train_on_every_class(
        labels in prop::collection::vec(0..6usize, 7..40),
        folds in 2..50usize,
        seed: u64,
    ) {
        let parts: Vec<_> = Split::KFold(folds).partitions(&labels, seed).unwrap().collect();
        for (sample, class) in labels.iter().enumerate() {
            let alone = labels.iter().filter(|label| *label == class).count() == 1;
            let tests = parts.iter().filter(|part| part.test.contains(&sample)).count();
            prop_assert_eq!(tests, usize::from(!alone));
            for part in &parts {
                prop_assert_ne!(part.train.contains(&sample), part.test.contains(&sample));
                prop_assert!(part.train.iter().any(|&other| labels[other] == *class));
                prop_assert!(!part.test.is_empty() && part.test.len() + 1 >= parts[0].test.len());
            }
        }
    }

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
