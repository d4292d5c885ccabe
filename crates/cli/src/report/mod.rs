//! What `eval` found, as text, as JSON and as a page.

mod page;
mod plots;

use std::time::Duration;

use serde_json::{Value, json};
use sparsid::{Evaluation, Mistake, OpenSet, Recognizer};

use crate::{
    commands::info,
    console::{Section, duration, percent},
    data::{Data, Place},
};

const CONFUSIONS_SHOWN: usize = 5;

pub struct Findings<'a> {
    pub title: String,
    pub model: Recognizer,
    pub train: Side<'a>,
    pub test: Side<'a>,
    /// The time to read the training samples and take their features.
    pub reading: Duration,
    /// The time to learn from those features.
    pub learning: Duration,
    pub closed: Evaluation,
    pub open: Option<OpenSet>,
}

/// The samples on one side of the split.
pub struct Side<'a> {
    pub data: &'a Data,
    pub chosen: Vec<usize>,
}

impl Side<'_> {
    fn place(&self, sample: usize) -> Place {
        self.data.place(self.chosen[sample])
    }
}

impl Findings<'_> {
    pub fn sections(&self) -> Vec<Section> {
        let (model, closed) = (self.model.info(), &self.closed);
        let sizes = [
            ("training", info::headcount(&model)),
            ("testing", info::samples(self.test.chosen.len(), &model.features)),
        ];
        let right = closed.probes - closed.mistakes.len();
        let accuracy = [
            ("rank-1", format!("{} ({right} of {})", percent(closed.rank1), closed.probes)),
            ("rank-5", percent(closed.rank5)),
        ];
        let confusions = closed.confusions.iter().take(CONFUSIONS_SHOWN).map(|confusion| {
            (
                format!("{} taken for {}", confusion.truth, confusion.answer),
                format!("{}×", confusion.count),
            )
        });
        let times = [
            ("training: reading and features", self.reading.as_secs_f64()),
            ("training: learning", self.learning.as_secs_f64()),
            ("a probe: reading and features", closed.times.reading),
            ("a probe: projection", closed.times.projection),
            ("a probe: sparse code", closed.times.coding),
            ("a probe: decision", closed.times.decision),
        ];
        let mut sections = vec![
            Section::new(&self.title, sizes.into_iter().chain(info::pipeline(&model))),
            Section::new("Accuracy, with nobody refused", accuracy),
            Section::new("Worst confusions", confusions),
        ];
        sections.extend(self.open.as_ref().map(open_set));
        sections.push(Section::new("Time", times.map(|(stage, time)| (stage, duration(time)))));
        sections.retain(|section| !section.rows.is_empty());
        sections
    }

    pub fn json(&self) -> Value {
        let (model, closed) = (self.model.info(), &self.closed);
        let mistake = |Mistake { probe, truth, explanation, .. }: &Mistake| {
            let mut mistake = json!(self.test.place(*probe));
            mistake["truth"] = json!(truth);
            mistake["answer"] = json!(explanation.identification.best);
            mistake
        };
        json!({
            "rank1": closed.rank1,
            "rank5": closed.rank5,
            "ranks": closed.ranks,
            "people": model.people.len(),
            "train": model.samples,
            "test": self.test.chosen.len(),
            "features": model.features.to_string(),
            "dims": model.dims,
            "options": model.options,
            "confusions": closed.confusions,
            "mistakes": Vec::from_iter(closed.mistakes.iter().map(mistake)),
            "open_set": self.open,
            "seconds": {
                "training": {
                    "reading": self.reading.as_secs_f64(),
                    "learning": self.learning.as_secs_f64(),
                },
                "probe": closed.times,
            },
        })
    }
}

fn open_set(open: &OpenSet) -> Section {
    let strangers = if open.held_out { "people held out in turn" } else { "strangers" };
    let title = format!(
        "Strangers ({} probes of members, {} of {strangers})",
        open.members, open.strangers
    );
    let own = |who| format!("{who} accepted at the model's threshold");
    let at = |rate| format!("members accepted at {rate} false accepts");
    let rows = [
        (own("members"), open.members_accepted),
        (own("strangers"), open.strangers_accepted),
        (at("1%"), open.members_at_1_percent),
        (at("0.1%"), open.members_at_0_1_percent),
        ("equal error rate".into(), open.equal_error_rate),
    ];
    Section::new(title, rows.map(|(name, share)| (name, percent(share))))
}
