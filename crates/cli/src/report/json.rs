//! The findings as one JSON object.

use serde_json::{Value, json};
use sparsid::{Mistake, Outcome, Probes, Trial};

use super::{Findings, Sample};

impl Findings<'_> {
    pub fn json(&self) -> Value {
        let Outcome { model, closed, open, .. } = &self.outcome;
        let (experiment, series) = (&self.experiment, self.series());
        let mistake = |Mistake { probe, truth, explanation }: &Mistake| {
            let mut mistake = json!(self.place(Sample::Probe(*probe)));
            mistake["truth"] = json!(truth);
            mistake["answer"] = json!(explanation.identification.best);
            mistake["verdict"] = json!(explanation.identification.verdict);
            mistake
        };
        let error = |trial: &Trial| {
            let mut error = json!(self.place(Sample::of(trial)));
            error["truth"] = json!(trial.truth);
            error["answer"] = json!(trial.answer.best);
            error["score"] = json!(trial.answer.score);
            error["verdict"] = json!(trial.answer.verdict);
            error
        };
        let open = open.as_ref().map(|open| {
            let mut open = json!(open);
            open["refused"] = self.errors(true).into_iter().map(error).collect();
            open["admitted"] = self.errors(false).into_iter().map(error).collect();
            open
        });
        let split = match experiment.probes {
            Probes::Split(split) => Some(split.to_string()),
            Probes::Other(_) => None,
        };
        let first = &series.runs[0];
        json!({
            "rank1": series.rank1,
            "rank1_sd": series.rank1_sd,
            "rank5": series.rank5,
            "rank5_sd": series.rank5_sd,
            "ranks": series.ranks,
            "people": model.people.len(),
            "train": first.train,
            "test": first.test,
            "split": split,
            "repeats": experiment.repeats,
            "occlusion": experiment.occlusion.map(|occlusion| occlusion.to_string()),
            "features": model.features.to_string(),
            "detector": model.detector,
            "dims": model.dims,
            "options": model.options,
            "settings": series.settings,
            "series": self.outcome.series,
            "confusions": closed.confusions,
            "mistakes": Vec::from_iter(closed.mistakes.iter().map(mistake)),
            "open_set": open,
            "seconds": {
                "training": { "reading": first.reading, "learning": first.learning },
                "probe": closed.times,
            },
        })
    }
}
