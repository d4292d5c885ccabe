//! The report as one self-contained page. `maud` escapes every name and path in it.

use std::collections::BTreeSet;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sparsid::{Match, Mistake, OpenSet, Rate, Trial, Verdict};

use super::{
    Findings, Sample,
    pictures::Pictures,
    plots::{self, Owner},
    text,
};
use crate::console::Section;

/// The most errors of each kind that are pictured. More would be neither read nor quick to open.
const SHOWN: usize = 60;
const MATCHES_SHOWN: usize = 3;

impl Findings<'_> {
    pub fn page(&self) -> Result<String> {
        let (series, all) = (&self.outcome.series, &self.outcome.closed.mistakes);
        let mistakes = &all[..all.len().min(SHOWN)];
        let errors = [false, true].map(|of_members| self.distinct_errors(of_members));

        let mut samples = BTreeSet::new();
        for trial in errors.iter().flat_map(|errors| errors.iter().take(SHOWN)) {
            samples.extend([Sample::of(trial), Sample::Training(trial.nearest)]);
        }
        for mistake in mistakes {
            samples.insert(Sample::Probe(mistake.probe));
            samples.extend(self.matches(mistake).map(|(_, found)| Sample::Training(found.nearest)));
        }
        let pictures = self.pictures(samples)?;

        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "sparsid: " (self.title) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (words(&self.title)) }
                    @if let Some(open) = &self.outcome.open {
                        (self.door_figures(open)?)
                        (self.gallery("Strangers admitted", &errors[0], &pictures))
                        (self.gallery("Members refused", &errors[1], &pictures))
                    }
                    h2 { "Naming the members" }
                    div.cards {
                        @for section in self.accuracy() { section { (list(&section)) } }
                        @if series.len() > 1 {
                            section { h3 { "Accuracy by dimensions" } (plots::dimensions(series)?) }
                        }
                        section { h3 { "Accuracy by rank" } (plots::ranks(&self.series().ranks)?) }
                    }
                    h2 { "How it was measured" }
                    div.cards { section { (list(&self.setup())) } section { (list(&self.times())) } }
                    @if !all.is_empty() {
                        h2 { "Wrong best matches (" (all.len()) (self.scope()) ")" }
                        p {
                            "Each probe stands beside its best matches and its sparse code, whose bars belong to the "
                            b.truth { "right person" } ", the " b.answer { "answer" } " or " b.other { "others" } ". "
                            (abridged(all.len(), "first"))
                        }
                        @for mistake in mistakes { (self.mistake(mistake, &pictures)?) }
                    }
                }
            }
        };
        Ok(page.into_string())
    }

    fn door_figures(&self, open: &OpenSet) -> Result<Markup> {
        let misnamed = open.members_misnamed.count;
        Ok(html! {
            div.cards {
                (headline("members refused", &open.members_refused))
                (headline("strangers admitted", &open.strangers_admitted))
            }
            p {
                "At threshold " (format!("{:.3}", open.threshold)) (self.scope()) ". "
                @if misnamed > 0 {
                    b { (misnamed) " of those members' probes got in under another member's name. " }
                }
                @if open.held_out {
                    "The data has no strangers, so a third of the people at a time were left out of \
                     a model, and played them. Thresholds are those of these smaller models; \
                     the whole group needs a little more. "
                }
                "The intervals allow for one person's probes being alike."
            }
            div.cards {
                section {
                    h3 { "Scores of " b.truth { "members" } " and " b.answer { "strangers" } }
                    (plots::scores(open)?)
                    p { "The line is the threshold. Probes that no threshold would let in are left out." }
                }
                section {
                    (thresholds(open))
                    @if open.operating_points.len() > 1 { (plots::roc(open)?) }
                }
            }
        })
    }

    /// The errors with each sample once, though it may have been put to several models.
    fn distinct_errors(&self, of_members: bool) -> Vec<&Trial> {
        let (mut errors, mut seen) = (self.errors(of_members), BTreeSet::new());
        errors.retain(|trial| seen.insert(Sample::of(trial)));
        errors
    }

    fn gallery(&self, title: &str, errors: &[&Trial], pictures: &Pictures) -> Markup {
        html! { @if !errors.is_empty() {
            h2 { (title) }
            p {
                "Each probe stands beside the nearest enrolled sample of its best match. "
                (abridged(errors.len(), "worst"))
            }
            div.pairs { @for trial in errors.iter().take(SHOWN) {
                article {
                    div {
                        (self.figure(Sample::of(trial), "probe", words(&trial.truth), pictures))
                        @if trial.answer.verdict != Verdict::NoFace {
                            @let owner = if trial.answer.best == trial.truth { Owner::Truth } else { Owner::Answer };
                            (self.figure(Sample::Training(trial.nearest), owner.class(), words(&trial.answer.best), pictures))
                        }
                    }
                    p { b { (reason(trial)) } br; (words(&self.place(Sample::of(trial)).to_string())) }
                }
            } }
        } }
    }

    /// The best matches and the right one, with their ranks.
    fn matches<'m>(&self, mistake: &'m Mistake) -> impl Iterator<Item = (usize, &'m Match)> {
        let has_face = mistake.explanation.identification.verdict != Verdict::NoFace;
        (1..).zip(&mistake.explanation.matches).filter(move |(rank, found)| {
            let is_right = self.data.labels().name_of(found.nearest) == mistake.truth;
            has_face && (*rank <= MATCHES_SHOWN || is_right)
        })
    }

    fn mistake(&self, mistake: &Mistake, pictures: &Pictures) -> Result<Markup> {
        let Mistake { probe, truth, explanation } = mistake;
        let (probe, answer) = (Sample::Probe(*probe), &explanation.identification);
        let name = |sample| self.data.labels().name_of(sample);
        let owner = |sample| match name(sample) {
            name if name == truth => Owner::Truth,
            name if name == answer.best => Owner::Answer,
            _ => Owner::Other,
        };
        let bars =
            explanation.code.iter().map(|term| (term.sample, term.coefficient, owner(term.sample)));
        let has_face = answer.verdict != Verdict::NoFace;
        Ok(html! {
            article.mistake {
                h3 { (words(truth)) @if has_face { " taken for " (words(&answer.best)) } @else { ": no face found" } }
                p { (words(&self.place(probe).to_string())) " · score " (format!("{:.3}", answer.score)) " · " (answer.verdict) }
                div {
                    (self.figure(probe, "probe", html! { "probe" br; (words(truth)) }, pictures))
                    @for (rank, &Match { nearest, residual, .. }) in self.matches(mistake) {
                        @let caption = html! { (rank) ". " (words(name(nearest))) br; "residual " (format!("{residual:.2}")) };
                        (self.figure(Sample::Training(nearest), owner(nearest).class(), caption, pictures))
                    }
                    @if has_face { figure.code { (plots::code(&Vec::from_iter(bars), self.data.len())?) } }
                }
            }
        })
    }

    fn figure(&self, sample: Sample, class: &str, caption: Markup, pictures: &Pictures) -> Markup {
        html! { figure class=(class) title=(self.place(sample)) { (pictures[&sample]) figcaption { (caption) } } }
    }
}

fn headline(what: &str, rate: &Rate) -> Markup {
    let counts = format!("{} of {}", rate.count, rate.of);
    html! { section.headline {
        @if rate.is_supported() {
            h2 { b { (text::rounded(rate.share())) "%" } " of " (what) }
            p { (counts) " probes · " (text::interval(rate)) }
        } @else {
            h2 { b { (counts) } " " (what) }
            p { "too few for a rate" }
        }
    } }
}

fn thresholds(open: &OpenSet) -> Markup {
    html! {
        h3 { "The threshold that each rate needs" }
        table {
            tr { th { "strangers" } th { "threshold" } th { "members refused" } }
            @for point in &open.operating_points {
                tr {
                    td { (text::target(point.far)) }
                    td { (format!("{:.3}", point.threshold)) }
                    td { (text::rate(&point.members_refused)) }
                }
            }
            @if let Some((far, why)) = text::unsupported(open) {
                tr { td { (far) } td colspan="2" { (why) } }
            }
        }
    }
}

/// Why a member was kept out, or how a stranger got in.
fn reason(trial: &Trial) -> String {
    let (score, threshold) = (trial.answer.score, trial.threshold);
    match trial.answer.verdict {
        Verdict::NoFace => "no face found".into(),
        Verdict::Blank => "a blank or noisy frame".into(),
        Verdict::Accepted if trial.member => format!("let in as another, at {score:.3}"),
        Verdict::Accepted => format!("score {score:.3} ≥ {threshold:.3}"),
        Verdict::Ambiguous => format!("two members tie, at {score:.3}"),
        Verdict::Unknown | Verdict::SomeoneElse | Verdict::NotLive => {
            format!("score {score:.3} < {threshold:.3}")
        }
    }
}

fn abridged(count: usize, which: &str) -> Markup {
    html! { @if count > SHOWN { "These are the " (which) " " (SHOWN) " of " (count) "; --json lists all." } }
}

fn list(Section { title, rows }: &Section) -> Markup {
    html! {
        h3 { (words(title)) }
        dl { @for (name, value) in rows { dt { (words(name)) } dd { (words(value)) } } }
    }
}

/// Text that may also wrap where a file's name has `_` or `/` in place of a space.
fn words(text: &str) -> Markup {
    const JOINTS: [char; 3] = ['_', '/', '\\'];
    html! { @for word in text.split_inclusive(JOINTS) { (word) @if word.ends_with(JOINTS) { wbr; } } }
}
