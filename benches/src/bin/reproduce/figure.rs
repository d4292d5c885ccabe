//! Measurements against one variable, as a Markdown table and as an SVG plot.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, a grey and a brown.
const COLOURS: [RGBColor; 9] = [
    RGBColor(0x00, 0x00, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0x99, 0x99, 0x99),
    RGBColor(0x7b, 0x4b, 0x1e),
];
const FONT: (&str, u32) = ("sans-serif", 15);
const SIZE: (u32, u32) = (660, 380);
const LEGEND_WIDTH: u32 = 160;

/// The outcomes of one or more runs.
#[derive(Clone, Default)]
pub struct Runs {
    pub values: Vec<f64>,
    /// Shown beside the figure in a table.
    pub note: String,
}

impl FromIterator<f64> for Runs {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self { values: values.into_iter().collect(), note: String::new() }
    }
}

impl Runs {
    pub fn mean(&self) -> f64 {
        self.values.iter().sum::<f64>() / self.values.len() as f64
    }

    /// The standard deviation, or 0 for a single run.
    fn spread(&self) -> f64 {
        let mean = self.mean();
        let squares: f64 = self.values.iter().map(|value| (value - mean).powi(2)).sum();
        (squares / (self.values.len() - 1).max(1) as f64).sqrt()
    }
}

/// Several methods' outcomes at the same values of one variable.
pub struct Figure {
    /// The end of the plot's file name.
    pub name: String,
    title: String,
    x_label: &'static str,
    y_label: &'static str,
    decimals: usize,
    logarithmic: bool,
    xs: Vec<usize>,
    /// Each method's name, and its runs at each of `xs`.
    series: Vec<(&'static str, Vec<Runs>)>,
}

impl Figure {
    /// `x` is the variable's label and values; `y` is the measure's label and decimals.
    pub fn new(
        name: &str,
        title: &str,
        x: (&'static str, &[usize]),
        y: (&'static str, usize),
    ) -> Self {
        Self {
            name: name.into(),
            title: title.into(),
            x_label: x.0,
            y_label: y.0,
            decimals: y.1,
            logarithmic: false,
            xs: x.1.to_vec(),
            series: Vec::new(),
        }
    }

    /// Plots on a logarithmic scale, as suits times.
    pub fn logarithmic(mut self) -> Self {
        self.logarithmic = true;
        self
    }

    /// A method's runs at the `point`th value of the variable.
    pub fn runs(&mut self, method: &'static str, point: usize) -> &mut Runs {
        let known = self.series.iter().position(|(name, _)| *name == method);
        let index = known.unwrap_or_else(|| {
            self.series.push((method, vec![Runs::default(); self.xs.len()]));
            self.series.len() - 1
        });
        &mut self.series[index].1[point]
    }

    /// Adds the outcome of one run.
    pub fn record(&mut self, method: &'static str, point: usize, value: f64) {
        self.runs(method, point).values.push(value);
    }

    pub fn table(&self, set: &str) -> String {
        let decimals = self.decimals;
        let cell = |runs: &Runs| match runs.values.len() {
            1 => format!("{:.decimals$}{}", runs.mean(), runs.note),
            _ => format!("{:.decimals$} ± {:.decimals$}{}", runs.mean(), runs.spread(), runs.note),
        };
        let row = |name: &str, cells: Vec<String>| format!("| {name} | {} |\n", cells.join(" | "));
        let mut table = format!("### {set}: {} ({})\n\n", self.title, self.y_label);
        table += &row(self.x_label, self.xs.iter().map(usize::to_string).collect());
        table += &row("---", vec!["---".into(); self.xs.len()]);
        for (name, points) in &self.series {
            table += &row(name, points.iter().map(cell).collect());
        }
        table
    }

    pub fn plot(&self, set: &str, path: &Path) -> Result<()> {
        let mut svg = String::new();
        self.draw(set, &mut svg)?;
        Ok(sparsid_datasets::write_file(path, svg)?)
    }

    /// Draws the means, with bars of one standard deviation, at evenly spaced values of x.
    fn draw(&self, set: &str, svg: &mut String) -> Result<()> {
        let height = |y: f64| if self.logarithmic { y.log10() } else { y };
        let bar = |runs: &Runs| [-1.0, 0.0, 1.0].map(|k| height(runs.mean() + k * runs.spread()));
        let heights = || self.series.iter().flat_map(|(_, points)| points).flat_map(bar);
        let (low, high) = (heights().fold(f64::MAX, f64::min), heights().fold(f64::MIN, f64::max));
        let margin = 0.05 * (high - low).max(0.01 * high.abs()).max(f64::EPSILON);

        let area = SVGBackend::with_string(svg, SIZE).into_drawing_area();
        area.fill(&WHITE)?;
        let area = area.titled(&format!("{set}: {}", self.title), ("sans-serif", 20))?;
        let (plot, legend) = area.split_horizontally(SIZE.0 - LEGEND_WIDTH);
        let mut chart = ChartBuilder::on(&plot)
            .margin(12)
            .x_label_area_size(42)
            .y_label_area_size(58)
            .build_cartesian_2d(-0.3..self.xs.len() as f64 - 0.7, low - margin..high + margin)?;
        let x_text = |x: &f64| match self.xs.get(*x as usize) {
            Some(value) if x.fract() == 0.0 => value.to_string(),
            _ => String::new(),
        };
        let power_text = |y: &f64| format!("{:.1$}", 10_f64.powf(*y), usize::from(*y < 1.0));
        let mut mesh = chart.configure_mesh();
        if self.logarithmic {
            mesh.y_label_formatter(&power_text);
        }
        mesh.max_light_lines(0)
            .bold_line_style(RGBColor(0xe4, 0xe4, 0xe4))
            .label_style(FONT)
            .x_labels(self.xs.len() + 1)
            .x_label_formatter(&x_text)
            .x_desc(self.x_label)
            .y_desc(self.y_label)
            .draw()?;

        for (row, ((name, points), colour)) in (0..).zip(self.series.iter().zip(COLOURS)) {
            let points = || (0..).map(f64::from).zip(points);
            let line = colour.filled().stroke_width(2);
            let means = points().map(|(x, runs)| (x, bar(runs)[1]));
            chart.draw_series(LineSeries::new(means, line).point_size(3))?;
            chart.draw_series(points().filter(|(_, runs)| runs.spread() > 0.0).map(
                |(x, runs)| {
                    let [low, mean, high] = bar(runs);
                    ErrorBar::new_vertical(x, low, mean, high, colour, 7)
                },
            ))?;
            let y = 24 + 22 * row;
            legend.draw(&PathElement::new([(0, y), (22, y)], colour.stroke_width(3)))?;
            legend.draw(&Text::new(*name, (28, y - 6), FONT))?;
        }
        Ok(area.present()?)
    }
}
