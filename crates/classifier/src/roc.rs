//! The trade between members and strangers accepted.

/// What accepting every score of at least `threshold` leads to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct RocPoint {
    /// The lowest score accepted.
    pub threshold: f32,
    /// The share of strangers' probes accepted.
    pub strangers: f64,
    /// The share of members' probes accepted.
    pub members: f64,
}

/// A receiver operating characteristic.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Roc {
    points: Vec<RocPoint>,
}

impl Roc {
    /// Takes the scores of members' and strangers' probes, with `None` for a probe that is refused
    /// (or misnamed) at any threshold. Gives `None` if either list is empty.
    pub fn new(members: &[Option<f32>], strangers: &[Option<f32>]) -> Option<Self> {
        if members.is_empty() || strangers.is_empty() {
            return None;
        }
        let mut scores: Vec<_> = (members.iter().flatten().map(|&score| (score, true)))
            .chain(strangers.iter().flatten().map(|&score| (score, false)))
            .collect();
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut points = vec![RocPoint { threshold: f32::MAX, strangers: 0.0, members: 0.0 }];
        let (mut seen, mut members_seen) = (0, 0);
        for equal in scores.chunk_by(|a, b| a.0 == b.0) {
            seen += equal.len();
            members_seen += equal.iter().filter(|(_, member)| *member).count();
            points.push(RocPoint {
                threshold: equal[0].0,
                strangers: (seen - members_seen) as f64 / strangers.len() as f64,
                members: members_seen as f64 / members.len() as f64,
            });
        }
        Some(Self { points })
    }

    /// One point for each distinct score, from the strictest threshold to the laxest.
    pub fn points(&self) -> &[RocPoint] {
        &self.points
    }

    /// The largest share of members accepted with at most the share `far` of strangers.
    pub fn members_at(&self, far: f64) -> f64 {
        let allowed = self.points.iter().take_while(|point| point.strangers <= far);
        allowed.last().map_or(0.0, |point| point.members)
    }

    /// The lowest rate that neither members refused nor strangers accepted need exceed.
    pub fn equal_error_rate(&self) -> f64 {
        let worse = |point: &RocPoint| point.strangers.max(1.0 - point.members);
        self.points.iter().map(worse).fold(1.0, f64::min)
    }
}
