//! A second look at a face that no class rebuilds: it may be covered but for a patch.

use sparsid_classifier::Classification;
use sparsid_features::cells;

use super::fit::Fit;
use crate::input::Samples;
use crate::vector::{add_scaled, highest};

/// A probe is looked at again if its best class leaves more than this of it.
const UNEXPLAINED: f64 = 0.85;
/// The classes that are tried, from the best down.
const CANDIDATES: usize = 8;
/// The cells in a patch: a quarter of the face.
const PATCH: usize = 25;
/// The lead in mean cosine by which a class's patch overrules the residuals. With a smaller one it
/// would also overrule them on a turned face, where they know better.
const LEAD: f32 = 0.05;

impl Fit {
    /// The place in the ranking of a class whose share of the code matches a patch of the probe
    /// clearly better than any other's does.
    pub(super) fn best_by_patch(
        &self,
        samples: &Samples,
        probe: &[f32],
        answer: &Classification<f32>,
    ) -> Option<usize> {
        if answer.best().residual <= UNEXPLAINED {
            return None;
        }
        let (space, labels, probe) =
            (&self.space, self.gallery.labels(), self.space.measure(probe));
        let patch = |class: usize| {
            let mut share =
                answer.code.iter().filter(|&(atom, _)| labels[atom] == class).peekable();
            let mut rebuilt = vec![0.0; share.peek().map(|_| probe.len())?];
            for (atom, weight) in share {
                add_scaled(
                    &mut rebuilt,
                    weight,
                    &space.copy(samples.features(atom / space.copies()), atom),
                );
            }
            let mut cosines = cells::local_cosines(&probe, &space.measure(&rebuilt));
            cosines.select_nth_unstable_by(PATCH, |a, b| b.total_cmp(a));
            Some(cosines[..PATCH].iter().sum::<f32>() / PATCH as f32)
        };
        let candidates = answer.ranked().iter().take(CANDIDATES).enumerate();
        match highest(candidates.filter_map(|(place, found)| Some((place, patch(found.class)?))), 2)
            [..]
        {
            [(place, best), (_, second)] => (best - second > LEAD).then_some(place),
            _ => None,
        }
    }
}
