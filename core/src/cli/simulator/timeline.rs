//! A picture of one run: a panel for each contender, with a bar for each slice of time.

use std::error::Error;
use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;

use super::play::Decisions;
use super::traffic::Fate;
use super::{Score, Traffic};

const WIDTH: u32 = 900;
const HEADER: u32 = 62;
const PANEL: u32 = 130;
const FOOTER: u32 = 22;
const MOST_BARS: f64 = 150.0;
const FONT: &str = "sans-serif";

/// From the bottom of a bar up. The colours stay apart for colour-blind readers.
const KINDS: [(&str, RGBColor); 4] = [
    ("succeeded", RGBColor(158, 202, 225)),
    ("failed", RGBColor(190, 30, 45)),
    ("rejected, and would have failed", RGBColor(205, 205, 205)),
    ("rejected needlessly", RGBColor(245, 166, 35)),
];
const NOT_CLOSED: (&str, RGBColor) = ("circuit not closed", RGBColor(40, 40, 40));

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn Error>>;

/// The picture as SVG text.
pub(crate) fn draw(
    title: &str,
    traffic: &Traffic,
    panels: &[(&str, Decisions)],
) -> Result<String, Box<dyn Error>> {
    let mut svg = String::new();
    let height = HEADER + PANEL * panels.len() as u32;
    {
        let page = SVGBackend::with_string(&mut svg, (WIDTH, height + FOOTER)).into_drawing_area();
        page.fill(&WHITE)?;
        draw_header(&page, title)?;
        let areas = page.margin(HEADER, FOOTER, 0, 0).split_evenly((panels.len(), 1));
        for (area, (label, decisions)) in areas.iter().zip(panels) {
            draw_panel(area, label, traffic, decisions)?;
        }
        page.draw(&Text::new("seconds", (WIDTH as i32 / 2, height as i32), (FONT, 15)))?;
        page.present()?;
    }
    Ok(svg)
}

fn draw_header(page: &Area<'_>, title: &str) -> Drawn {
    page.draw(&Text::new(title, (16, 10), (FONT, 22)))?;
    let mut left = 16;
    for (label, colour) in KINDS.into_iter().chain([NOT_CLOSED]) {
        page.draw(&Rectangle::new([(left, 40), (left + 12, 52)], colour.filled()))?;
        page.draw(&Text::new(label, (left + 17, 41), (FONT, 15)))?;
        left += 45 + 6 * label.len() as i32;
    }
    Ok(())
}

fn draw_panel(area: &Area<'_>, label: &str, traffic: &Traffic, decisions: &Decisions) -> Drawn {
    let slice = (traffic.length / MOST_BARS).ceil();
    let mut bars = vec![[0.0; KINDS.len()]; (traffic.length / slice) as usize];
    for &(call, sent) in &decisions.calls {
        let kind = match (sent, call.fate == Fate::Succeeds) {
            (true, true) => 0,
            (true, false) => 1,
            (false, false) => 2,
            (false, true) => 3,
        };
        if let Some(bar) = bars.get_mut((call.at / slice) as usize) {
            bar[kind] += 1.0 / slice;
        }
    }
    let tallest = bars.iter().map(|bar| bar.iter().sum()).fold(1.0, f64::max);

    let Score { lost, wasted, .. } = Score::new(traffic, decisions);
    let lost = 100.0 * lost;
    let caption = format!("{label}: {wasted:.0} s spent waiting, {lost:.1}% of good calls lost");
    area.draw(&Text::new(caption, (62, 6), (FONT, 17)))?;
    let mut chart = ChartBuilder::on(area)
        .margin_top(24)
        .margin_left(10)
        .margin_right(16)
        .x_label_area_size(24)
        .y_label_area_size(52)
        .build_cartesian_2d(0.0..traffic.length, 0.0..tallest * 1.15)?;
    let whole = |value: &f64| format!("{value:.0}");
    let mut mesh = chart.configure_mesh();
    mesh.disable_mesh().label_style((FONT, 14)).y_labels(4).y_desc("calls a second");
    mesh.x_label_formatter(&whole).y_label_formatter(&whole).draw()?;

    let block = |time: Range<f64>, height: Range<f64>, colour: RGBColor| {
        Rectangle::new([(time.start, height.start), (time.end, height.end)], colour.filled())
    };
    for (index, bar) in bars.iter().enumerate() {
        let start = index as f64 * slice;
        let mut top = 0.0;
        let parts = bar.iter().zip(KINDS).filter(|(calls, _)| **calls > 0.0);
        chart.draw_series(parts.map(|(calls, (_, colour))| {
            top += calls;
            block(start..start + slice, top - calls..top, colour)
        }))?;
    }
    let band =
        |time: &Range<f64>| block(time.clone(), tallest * 1.07..tallest * 1.15, NOT_CLOSED.1);
    chart.draw_series(decisions.outages.iter().map(band))?;
    Ok(())
}
