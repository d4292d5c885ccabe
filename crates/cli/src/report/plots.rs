//! The report's plots, as inline SVG. None holds a user's text.

use anyhow::Result;
use maud::{Markup, PreEscaped};
use plotters::{
    coord::{Shift, ranged1d::ValueFormatter},
    prelude::*,
};
use sparsid::{OpenSet, Series};

/// The same colours as in `style.css`, which colour-blind readers can tell apart.
const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const ORANGE: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
const GREY: RGBColor = RGBColor(0x88, 0x88, 0x88);
const GRID: RGBColor = RGBColor(0xe4, 0xe4, 0xe4);
const FONT: (&str, u32) = ("sans-serif", 15);
const SIZE: (u32, u32) = (510, 280);
/// The bars in a histogram.
const BINS: usize = 50;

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

/// Draws the grid and the axes, with `format` for the numbers along x.
fn axes<X, Y>(
    chart: &mut ChartContext<'_, SVGBackend<'_>, Cartesian2d<X, Y>>,
    (x, y): (&str, &str),
    format: &dyn Fn(&f64) -> String,
) -> Result<()>
where
    X: Ranged<ValueType = f64> + ValueFormatter<f64>,
    Y: Ranged<ValueType = f64> + ValueFormatter<f64>,
{
    let mut mesh = chart.configure_mesh();
    mesh.light_line_style(TRANSPARENT).max_light_lines(1).bold_line_style(GRID).label_style(FONT);
    mesh.x_labels(10).y_labels(6).x_label_formatter(format).y_label_formatter(&short);
    Ok(mesh.x_desc(x).y_desc(y).draw()?)
}

/// A number without its rounding error.
fn short(value: &f64) -> String {
    (*value as f32).to_string()
}

fn whole(value: &f64) -> String {
    if value.fract() == 0.0 { short(value) } else { String::new() }
}

/// The share of probes whose person is among the first 1, 2, … matches.
pub fn ranks(shares: &[f64]) -> Result<Markup> {
    svg(SIZE, |chart| {
        let ranks = 1.0..shares.len().max(2) as f64;
        let mut chart = chart.build_cartesian_2d(ranks, percent_axis(shares[0]))?;
        axes(&mut chart, ("rank", "right within that rank, %"), &whole)?;
        let points = (1..).map(f64::from).zip(shares.iter().map(|share| 100.0 * share));
        chart.draw_series(LineSeries::new(points, BLUE.filled().stroke_width(2)).point_size(3))?;
        Ok(())
    })
}

/// Rank-1 accuracy against the dimensions, with bars of one standard deviation.
pub fn dimensions(series: &[Series]) -> Result<Markup> {
    let point = |it: &Series| (it.settings.dims as f64, it.rank1, it.rank1_sd.unwrap_or(0.0));
    let mut points: Vec<_> = series.iter().map(point).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let lowest = points.iter().map(|(_, mean, sd)| mean - sd).fold(1.0, f64::min);
    let most = points.last().map_or(1.0, |point| point.0);
    svg(SIZE, |chart| {
        let mut chart = chart.build_cartesian_2d(0.0..1.03 * most, percent_axis(lowest))?;
        axes(&mut chart, ("dimensions", "rank-1 accuracy, %"), &whole)?;
        let means = points.iter().map(|&(dims, mean, _)| (dims, 100.0 * mean));
        chart.draw_series(LineSeries::new(means, BLUE.filled().stroke_width(2)).point_size(3))?;
        chart.draw_series(points.iter().filter(|point| point.2 > 0.0).map(
            |&(dims, mean, sd)| {
                PathElement::new([mean - sd, mean + sd].map(|share| (dims, 100.0 * share)), BLUE)
            },
        ))?;
        Ok(())
    })
}

/// Histograms of members' and strangers' scores. Counts are on a log scale: the tails decide.
pub fn scores(open: &OpenSet) -> Result<Markup> {
    let scored = || open.trials.iter().filter_map(|it| Some((it.member, f64::from(it.score()?))));
    let threshold = f64::from(open.threshold);
    let ends = |(low, high): (f64, f64), (_, score): (_, f64)| (low.min(score), high.max(score));
    let (low, high) = scored().fold((threshold - 0.01, threshold + 0.01), ends);
    // The threshold is the edge of a bin, so that no bar lies across it.
    let width = (high - low) / (BINS - 2) as f64;
    let start = threshold - ((threshold - low) / width).ceil() * width;
    let edge = |bin: usize| start + width * bin as f64;
    let mut counts = [[0.0; BINS]; 2];
    for (member, score) in scored() {
        counts[usize::from(member)][(((score - start) / width) as usize).min(BINS - 1)] += 1.0;
    }
    let (floor, top) = (0.6, 1.3 * counts.as_flattened().iter().copied().fold(10.0, f64::max));
    svg(SIZE, |chart| {
        let mut chart = chart.build_cartesian_2d(start..edge(BINS), (floor..top).log_scale())?;
        axes(&mut chart, ("score", "probes"), &|score| format!("{score:.2}"))?;
        for (counts, color) in counts.iter().zip([ORANGE, BLUE]) {
            let bars = counts.iter().enumerate().filter(|(_, count)| **count > 0.0);
            chart.draw_series(bars.map(|(bin, &count)| {
                Rectangle::new(
                    [(edge(bin), floor), (edge(bin + 1), count)],
                    color.mix(0.6).filled(),
                )
            }))?;
        }
        let line = [(threshold, floor), (threshold, top)];
        chart.draw_series([PathElement::new(line, BLACK.stroke_width(2))])?;
        Ok(())
    })
}

/// Members refused against strangers admitted, down to the lowest rate that those can show.
pub fn roc(open: &OpenSet) -> Result<Markup> {
    let least = open.operating_points.last().map_or(1.0, |point| point.far);
    let refused = |members: f64| 100.0 * (1.0 - members);
    let mut curve = vec![(100.0 * least, refused(open.roc.members_at(least)))];
    let points = open.roc.points().iter().filter(|at| at.strangers > least);
    curve.extend(points.map(|at| (100.0 * at.strangers, refused(at.members))));
    curve.push((100.0, refused(open.roc.members_at(1.0))));
    curve.dedup_by(|next, last| next.0 < 1.005 * last.0 && next.1 > last.1 - 0.005);
    let (rates, top) = (100.0 * least..100.0, (1.1 * curve[0].1).clamp(1.0, 100.0));
    svg((SIZE.0, 190), |chart| {
        let mut chart = chart.build_cartesian_2d(rates.log_scale(), 0.0..top)?;
        axes(&mut chart, ("strangers admitted, %", "refused, %"), &short)?;
        chart.draw_series(LineSeries::new(curve, BLUE.stroke_width(2)))?;
        Ok(())
    })
}

/// A bar for each of the data's `samples` that has a coefficient.
pub fn code(bars: &[(usize, f32, Owner)], samples: usize) -> Result<Markup> {
    let (low, high) =
        bars.iter().fold((0.0, 0.01), |(low, high), bar| (bar.1.min(low), bar.1.max(high)));
    svg((400, 156), |chart| {
        let mut chart = chart.build_cartesian_2d(0..samples + 1, low..high)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().label_style(FONT).x_labels(5).y_labels(4);
        mesh.x_desc("sample of the data").y_desc("weight").draw()?;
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
