//! Line and bar charts, for images and for HTML pages.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::RenderError;
use crate::canvas::{FAINT, TEXT, font};

/// Colours that stay distinct with the common kinds of colour blindness.
#[derive(Clone, Copy, Debug)]
pub enum Colour {
    Blue,
    Orange,
    Green,
    Grey,
}

impl Colour {
    /// Returns the colour for an item of a list. The colours repeat after four.
    pub fn nth(index: usize) -> Self {
        [Self::Blue, Self::Orange, Self::Green, Self::Grey][index % 4]
    }

    pub(crate) fn rgb(self) -> RGBColor {
        match self {
            Self::Blue => RGBColor(0, 114, 178),
            Self::Orange => RGBColor(230, 130, 0),
            Self::Green => RGBColor(0, 158, 115),
            Self::Grey => RGBColor(140, 143, 150),
        }
    }
}

pub struct Series {
    /// The name in the legend. A series with an empty name is left out of it.
    pub name: String,
    pub colour: Colour,
    pub points: Vec<(f32, f32)>,
}

#[derive(Default)]
pub struct LineChart {
    pub x_label: String,
    /// If this is empty, the vertical axis is hidden.
    pub y_label: String,
    pub series: Vec<Series>,
    /// The x at which a vertical line is drawn.
    pub mark: Option<f32>,
}

impl LineChart {
    pub fn svg(&self, size: (u32, u32)) -> Result<String, RenderError> {
        let mut text = String::new();
        self.draw(&SVGBackend::with_string(&mut text, size).into_drawing_area())?;
        Ok(text)
    }

    pub(crate) fn draw<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
    ) -> Result<(), RenderError> {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let (xs, ys) =
            (axis_range(points().map(|p| p.0), 0.0), axis_range(points().map(|p| p.1), 0.08));
        let has_y_axis = !self.y_label.is_empty();
        let mut chart = ChartBuilder::on(area)
            .margin(6)
            .margin_right(18)
            .x_label_area_size(if self.x_label.is_empty() { 20 } else { 42 })
            .y_label_area_size(if has_y_axis { 58 } else { 12 })
            .build_cartesian_2d(xs, ys.clone())?;
        let format_tick = |value: &f32| format!("{}", (value * 100.0).round() / 100.0 + 0.0);
        let mut axes = chart.configure_mesh();
        axes.x_desc(&self.x_label)
            .y_desc(&self.y_label)
            .x_labels(area.dim_in_pixel().0 as usize / 70);
        axes.y_labels(5)
            .x_label_formatter(&format_tick)
            .y_label_formatter(&format_tick)
            .max_light_lines(0);
        axes.label_style(font(15, FAINT))
            .axis_desc_style(font(17, FAINT))
            .axis_style(FAINT)
            .bold_line_style(BLACK.mix(0.07));
        if !has_y_axis {
            axes.disable_y_axis().disable_y_mesh();
        }
        axes.draw()?;
        chart
            .draw_series(self.mark.map(|x| PathElement::new([(x, ys.start), (x, ys.end)], TEXT)))?;
        for series in &self.series {
            let style = series.colour.rgb().stroke_width(2);
            let line = chart.draw_series(LineSeries::new(series.points.iter().copied(), style))?;
            if !series.name.is_empty() {
                line.label(&series.name)
                    .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
            }
        }
        if self.series.iter().any(|series| !series.name.is_empty()) {
            let mut legend = chart.configure_series_labels();
            legend.position(SeriesLabelPosition::UpperLeft).label_font(font(16, TEXT));
            legend.background_style(WHITE.mix(0.8)).draw()?;
        }
        Ok(area.present()?)
    }
}

/// Returns the range of the finite values, widened by the fraction `margin`. It is never empty.
fn axis_range(values: impl Iterator<Item = f32> + Clone, margin: f32) -> Range<f32> {
    let finite = values.filter(|value| value.is_finite());
    let low = finite.clone().reduce(f32::min).unwrap_or(0.0);
    let high = finite.reduce(f32::max).unwrap_or(1.0);
    let margin = if high - low > 1e-4 * high.abs().max(1.0) { margin * (high - low) } else { 1.0 };
    low - margin..high + margin
}

pub struct Bar {
    pub name: String,
    pub percent: f32,
    pub colour: Colour,
    /// True if the bar shows a bound rather than a result. It is then drawn hollow.
    pub is_limit: bool,
}

/// Draws horizontal bars on a scale of 0 to 100, as SVG. A negative value has a label but no bar.
pub fn bar_chart(bars: &[Bar]) -> Result<String, RenderError> {
    const ROW_HEIGHT: i32 = 38;
    const BAR_LEFT: i32 = 270;
    const PIXELS_PER_PERCENT: f32 = 5.6;
    let mut text = String::new();
    {
        let area = SVGBackend::with_string(&mut text, (900, ROW_HEIGHT as u32 * bars.len() as u32))
            .into_drawing_area();
        let label = |side| font(19, TEXT).pos(Pos::new(side, VPos::Center));
        let x = |percent: f32| BAR_LEFT + (PIXELS_PER_PERCENT * percent.clamp(0.0, 100.0)) as i32;
        for (y, bar) in (ROW_HEIGHT / 2..).step_by(ROW_HEIGHT as usize).zip(bars) {
            let color = bar.colour.rgb().into();
            let style = ShapeStyle { color, filled: !bar.is_limit, stroke_width: 2 };
            let corners = |percent: f32| [(BAR_LEFT, y - 12), (x(percent), y + 12)];
            area.draw(&Rectangle::new(corners(100.0), BLACK.mix(0.04).filled()))?;
            area.draw(&Rectangle::new(corners(bar.percent), style))?;
            area.draw_text(&bar.name, &label(HPos::Right), (BAR_LEFT - 12, y))?;
            let value = format!("{:.1}", bar.percent);
            area.draw_text(&value, &label(HPos::Left), (x(bar.percent) + 8, y))?;
        }
        area.present()?;
    }
    Ok(text)
}
