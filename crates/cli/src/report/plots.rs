//! The report's plots, as inline SVG. None holds a user's text.

use anyhow::Result;
use maud::{Markup, PreEscaped};
use plotters::{coord::Shift, prelude::*};
use sparsid::OpenSet;

/// The same colours as in `style.css`, which colour-blind readers can tell apart.
const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const ORANGE: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
const GREY: RGBColor = RGBColor(0x88, 0x88, 0x88);
const GRID: RGBColor = RGBColor(0xe4, 0xe4, 0xe4);
const FONT: (&str, u32) = ("sans-serif", 15);
const SIZE: (u32, u32) = (480, 280);

/// Whose training sample something is.
#[derive(Clone, Copy)]
pub enum Owner {
    Truth,
    Answer,
    Other,
}

impl Owner {
    pub fn class(self) -> &'static str {
        ["truth", "answer", "other"][self as usize]
    }

    fn color(self) -> RGBColor {
        [BLUE, ORANGE, GREY][self as usize]
    }
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

fn svg(
    size: (u32, u32),
    draw: impl FnOnce(&mut ChartBuilder<SVGBackend>) -> Result<()>,
) -> Result<Markup> {
    let mut svg = String::new();
    {
        let area: Area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        draw(
            ChartBuilder::on(&area)
                .margin(8)
                .margin_right(24)
                .x_label_area_size(38)
                .y_label_area_size(56),
        )?;
        area.present()?;
    }
    Ok(PreEscaped(svg))
}

/// A percentage axis that starts a little below `lowest`.
fn percent_axis(lowest: f64) -> std::ops::Range<f64> {
    (100.0 * lowest - 0.5).floor().max(0.0)..100.0
}

/// The share of probes whose person is among the first 1, 2, … matches.
pub fn ranks(shares: &[f64]) -> Result<Markup> {
    svg(SIZE, |chart| {
        let mut chart =
            chart.build_cartesian_2d(1..shares.len().max(2), percent_axis(shares[0]))?;
        let mut mesh = chart.configure_mesh();
        mesh.light_line_style(TRANSPARENT)
            .max_light_lines(1)
            .bold_line_style(GRID)
            .label_style(FONT)
            .y_labels(6);
        mesh.x_desc("rank").y_desc("right within that rank, %").draw()?;
        let points = (1..).zip(shares.iter().map(|share| 100.0 * share));
        chart.draw_series(LineSeries::new(points, BLUE.filled().stroke_width(2)).point_size(3))?;
        Ok(())
    })
}

/// Members against strangers accepted, as the threshold falls.
pub fn roc(open: &OpenSet) -> Result<Markup> {
    let least = 10f64.powf((50.0 / open.strangers as f64).log10().floor()).min(0.1);
    let point = |strangers: f64, members: f64| ((100.0 * strangers).max(least), 100.0 * members);
    let lowest = open.roc.members_at(0.0).min(open.members_accepted);
    let curve = open.roc.points().iter().filter(|at| at.members >= lowest);
    let end = point(1.0, open.roc.members_at(1.0));
    let mut curve: Vec<_> = curve.map(|at| point(at.strangers, at.members)).chain([end]).collect();
    curve.dedup_by(|next, last| next.0 < 1.005 * last.0 && next.1 < last.1 + 0.005);
    svg(SIZE, |chart| {
        let mut chart =
            chart.build_cartesian_2d((least..100.0).log_scale(), percent_axis(lowest))?;
        let mut mesh = chart.configure_mesh();
        mesh.light_line_style(TRANSPARENT)
            .max_light_lines(1)
            .bold_line_style(GRID)
            .label_style(FONT)
            .y_labels(6);
        mesh.x_label_formatter(&|&rate| (rate as f32).to_string());
        mesh.x_desc("strangers accepted, %").y_desc("members accepted, %").draw()?;
        chart.draw_series(LineSeries::new(curve, BLUE.stroke_width(2)))?;
        let own = point(open.strangers_accepted, open.members_accepted);
        chart.draw_series([Circle::new(own, 5, ORANGE.filled())])?;
        Ok(())
    })
}

/// A bar for each of the `samples` training samples that has a coefficient.
pub fn code(bars: &[(usize, f32, Owner)], samples: usize) -> Result<Markup> {
    let (low, high) =
        bars.iter().fold((0.0, 0.01), |(low, high), bar| (bar.1.min(low), bar.1.max(high)));
    svg((400, 156), |chart| {
        let mut chart = chart.build_cartesian_2d(0..samples + 1, low..high)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().label_style(FONT).x_labels(5).y_labels(4);
        mesh.x_desc("training sample").y_desc("weight").draw()?;
        chart.draw_series(bars.iter().map(|&(sample, weight, owner)| {
            PathElement::new(
                [(sample + 1, 0.0), (sample + 1, weight)],
                owner.color().stroke_width(2),
            )
        }))?;
        Ok(())
    })
}

/// The outline of a vector, averaged down to about a point for each pixel.
pub fn vector(values: &[f32]) -> Result<Markup> {
    let mean =
        |run: &[f32]| run.iter().map(|&value| f64::from(value)).sum::<f64>() / run.len() as f64;
    let outline: Vec<_> = values.chunks(values.len().div_ceil(100)).map(mean).collect();
    let (low, high) =
        outline.iter().fold((0.0, 1e-30), |(low, high), value| (value.min(low), value.max(high)));
    svg((112, 112), |chart| {
        let chart = chart.margin(4).set_all_label_area_size(0);
        let mut chart = chart.build_cartesian_2d(0..outline.len(), low..high)?;
        chart.draw_series(LineSeries::new(outline.into_iter().enumerate(), BLACK))?;
        Ok(())
    })
}
