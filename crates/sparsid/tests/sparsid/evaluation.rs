use sparsid::{Confusion, SILENT};

use super::*;

#[test]
fn mistakes_are_counted_ranked_and_explained() {
    let model = trained(0..6);
    let mut test = samples(0..6, 0..1);
    (1..3).for_each(|i| test.push(&name(0), photo(4, i)).unwrap());
    test.push("stranger", photo(9, 0)).unwrap();
    let found = model.evaluate(&test, SILENT).unwrap();
    assert_eq!((found.probes, found.rank1, found.ranks.last()), (8, 0.75, Some(&1.0)));
    assert!(found.ranks.is_sorted() && found.rank5 == found.ranks[4]);
    assert_eq!(found.confusions, [Confusion { truth: name(0), answer: name(4), count: 2 }]);
    let mistake = &found.mistakes[1];
    assert_eq!((mistake.probe, mistake.explanation.matches[0].nearest), (7, 22));
    assert_eq!(mistake.explanation.code[0].sample, 22);
    assert!(model.evaluate(&samples([9], 0..1), SILENT).is_err());
}

#[test]
fn open_set_figures_use_real_strangers_or_hold_members_out() {
    let model = trained(0..6);
    let real = model.evaluate_open_set(&samples(0..9, 5..8), SILENT).unwrap().unwrap();
    assert_eq!((real.held_out, real.members, real.strangers), (false, 18, 9));
    assert_eq!(real.members_accepted, accepted(&model, &samples(0..6, 5..8)));
    assert_eq!(real.strangers_accepted, accepted(&model, &samples(6..9, 5..8)));

    let held = model.evaluate_open_set(&samples(0..6, 5..8), SILENT).unwrap().unwrap();
    assert_eq!((held.held_out, held.members, held.strangers), (true, 36, 48));
    assert!(held.equal_error_rate < 0.1);
    assert!(trained([0]).evaluate_open_set(&samples([0], 5..8), SILENT).unwrap().is_none());
}
