//! The report as one self-contained page. `maud` escapes every name and path in it.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ExtendedColorType, codecs::jpeg::JpegEncoder};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use rayon::prelude::*;
use sparsid::{Match, Mistake};
use sparsid_datasets::read_image_reduced;

use super::{
    Findings, Side,
    plots::{self, Owner},
};
use crate::data::Data;

/// More errors than this would make a page too heavy to open.
const MISTAKES_SHOWN: usize = 1000;
const MATCHES_SHOWN: usize = 3;
/// The longer side of a photo on the page.
const THUMBNAIL: usize = 112;

impl Findings<'_> {
    pub fn page(&self) -> Result<String> {
        let all = &self.closed.mistakes;
        let shown = all.par_iter().take(MISTAKES_SHOWN).map(|mistake| self.mistake(mistake));
        let shown = shown.collect::<Result<Vec<_>>>()?;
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
                    h1 { "sparsid evaluation" }
                    div.cards {
                        @for section in self.sections() {
                            section {
                                h2 { (section.title) }
                                table { @for (name, value) in &section.rows {
                                    tr { th { (name) } td { (value) } }
                                } }
                            }
                        }
                    }
                    div.cards {
                        section { h2 { "Accuracy by rank" } (plots::ranks(&self.closed.ranks)?) }
                        @if let Some(open) = &self.open {
                            section {
                                h2 { "ROC curve" }
                                (plots::roc(open)?)
                                p { "The dot is the model's own threshold. Rates below the axis are drawn at its left end." }
                            }
                        }
                    }
                    h2 { "Errors: " (all.len()) }
                    @if !all.is_empty() {
                        p {
                            "Each probe stands beside its best matches and its sparse code, whose bars belong to the "
                            b.truth { "right person" } ", the " b.answer { "answer" } " or " b.other { "others" } ". "
                            @if all.len() > shown.len() {
                                "The first " (shown.len()) " are shown; --json lists all."
                            }
                        }
                    }
                    @for mistake in &shown { (mistake) }
                }
            }
        };
        Ok(page.into_string())
    }

    fn mistake(&self, Mistake { probe, truth, explanation, .. }: &Mistake) -> Result<Markup> {
        let (answer, members) = (&explanation.identification, self.model.members());
        let owner = |name: &str| match name {
            _ if name == truth => Owner::Truth,
            _ if name == answer.best => Owner::Answer,
            _ => Owner::Other,
        };
        let name = |found: &Match| self.model.names()[found.person].as_str();
        let matches = (1..).zip(&explanation.matches);
        let matches =
            matches.filter(|(rank, found)| *rank <= MATCHES_SHOWN || name(found) == truth);
        let bars = explanation.code.iter().filter_map(|term| {
            Some((term.sample?, term.coefficient, owner(members.name_of(term.sample?))))
        });
        Ok(html! {
            article {
                h3 { (truth) " taken for " (answer.best) }
                p { (self.test.place(*probe)) " · score " (format!("{:.3}", answer.score)) " · " (answer.verdict) }
                div {
                    figure.probe { (self.test.picture(*probe)?) figcaption { "probe" br; (truth) } }
                    @for (rank, found) in matches {
                        figure class=(owner(name(found)).class()) title=(self.train.place(found.nearest)) {
                            (self.train.picture(found.nearest)?)
                            figcaption { (rank) ". " (name(found)) br; "residual " (format!("{:.2}", found.residual)) }
                        }
                    }
                    figure.code { (plots::code(&Vec::from_iter(bars), members.len())?) }
                }
            }
        })
    }
}

impl Side<'_> {
    /// A small copy of a photo, or the outline of a vector.
    fn picture(&self, sample: usize) -> Result<Markup> {
        let photo = match self.data {
            Data::Table { table, .. } => return plots::vector(table.row(self.chosen[sample])),
            Data::Photos { paths, .. } => {
                read_image_reduced(&paths[self.chosen[sample]], THUMBNAIL)?
            }
        };
        let fit = |side: usize| (side * THUMBNAIL).div_ceil(photo.width().max(photo.height()));
        let (width, height) = (fit(photo.width()), fit(photo.height()));
        let (small, mut jpeg) = (photo.view().resized(width, height)?, Vec::new());
        JpegEncoder::new(&mut jpeg).encode(
            small.pixels(),
            width as u32,
            height as u32,
            ExtendedColorType::L8,
        )?;
        Ok(html! {
            img alt=(self.place(sample)) src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) };
        })
    }
}
