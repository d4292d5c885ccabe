//! What holds for any group, whoever else is there.

use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::RngSeed;
use sparsid::{Admission, Identification, SILENT};

use super::*;

/// New photos of members and strangers, from the members' camera and from another.
static PROBES: LazyLock<Vec<Encoded>> = LazyLock::new(|| {
    [samples(0..PEOPLE, 6..8), zoomed(10..PEOPLE, 7..8)]
        .iter()
        .flat_map(|set| each(set).map(|(_, probe)| probe))
        .collect()
});

fn answers(model: &Recognizer) -> Vec<Identification> {
    PROBES.iter().map(|probe| model.identify(probe).unwrap()).collect()
}

/// A model that is lax enough to have strangers on both sides of its threshold.
fn lax(people: &[usize], photos: usize) -> Recognizer {
    Recognizer::train(
        samples(people.to_vec(), 0..photos),
        Options { far: Some(0.3), ..Options::default() },
    )
    .unwrap()
}

fn group() -> impl Strategy<Value = Vec<usize>> {
    subsequence(Vec::from_iter(0..10), 1..6)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_higher_threshold_admits_nobody_new(people in group(), photos in 1..6_usize, rise in 0.0..0.2_f32) {
        let mut model = lax(&people, photos);
        let before = answers(&model);
        model.set_threshold(Some(model.threshold() + rise)).unwrap();
        for (before, after) in before.iter().zip(answers(&model)) {
            prop_assert!(after.score == before.score && (!after.is_accepted() || before.is_accepted()));
        }
    }

    #[test]
    fn a_cohort_admits_nobody_new(people in group(), photos in 1..6_usize, size in 1..10_usize, foreign: bool) {
        let mut model = lax(&people, photos);
        let before = answers(&model);
        let cohort = if foreign { zoomed(10..10 + size, 0..3) } else { samples(10..10 + size, 0..3) };
        model.set_cohort(Some(cohort)).unwrap();
        for (before, after) in before.iter().zip(answers(&model)) {
            prop_assert!(after.best == before.best && after.score <= before.score);
            prop_assert!(!after.is_accepted() || before.is_accepted());
        }
    }

    #[test]
    fn a_foreign_member_raises_nobodys_score(people in group(), photos in 1..6_usize, other in 10..PEOPLE) {
        let mut model = lax(&people, photos);
        let likeness = |model: &Recognizer| Vec::from_iter(PROBES.iter().map(|probe| model.likeness(probe).unwrap()[..people.len()].to_vec()));
        let (before, own, threshold) = (answers(&model), likeness(&model), model.threshold());
        model.add(zoomed(other..other + 1, 0..4), Admission::Forced, SILENT).unwrap();
        prop_assert!(likeness(&model) == own && model.threshold() >= threshold);
        for (before, after) in before.iter().zip(answers(&model)) {
            prop_assert!(after.best != before.best || after.score <= before.score);
        }
    }

    #[test]
    fn with_pixels_a_newcomer_lets_nobody_in_as_another(people in group(), photos in 1..6_usize, other in 10..PEOPLE, side in 6..20_usize) {
        let pixels = |people, photos| samples_by(Encoder::pixels(side, side).unwrap(), people, photos);
        let mut model = Recognizer::train(pixels(people, 0..photos), Options::default()).unwrap();
        let probes = pixels(Vec::from_iter(0..PEOPLE), 6..8);
        let answers = |model: &Recognizer| Vec::from_iter(each(&probes).map(|(_, probe)| model.identify(&probe).unwrap()));
        let (before, threshold) = (answers(&model), model.threshold());
        model.enroll(&pixels(vec![other], 0..4)).unwrap();
        prop_assert!(model.threshold() >= threshold);
        for (before, after) in before.iter().zip(answers(&model)) {
            prop_assert!(after.best != before.best || !after.is_accepted() || before.score >= threshold);
        }
    }

    #[test]
    fn enroll_and_train_decide_alike(people in group(), photos in 1..6_usize) {
        let at_once = lax(&people, photos);
        let mut grown = Recognizer::new(Encoder::gabor(), at_once.options().clone()).unwrap();
        people.iter().for_each(|&person| grown.enroll(&samples([person], 0..photos)).unwrap());
        prop_assert_eq!(answers(&grown), answers(&at_once));
    }
}
