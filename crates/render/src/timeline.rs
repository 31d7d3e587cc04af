//! Draws rows (lanes) of curves and of labelled time spans, on a shared time axis.

use std::ops::Range;

use image::RgbImage;
use plotters::prelude::*;

use crate::canvas::{FAINT, TEXT, font};
use crate::{Colour, RenderError, Series};

const WIDTH: u32 = 1400;
const LEFT: i32 = 170;
const RIGHT: i32 = WIDTH as i32 - 24;
const TOP: i32 = 64;
const GAP: i32 = 8;
const TEXT_SIZE: u32 = 16;
const CHARACTER_WIDTH: i32 = 8;

pub enum Lane {
    /// Curves over time in seconds, which share one vertical scale.
    Curves(Vec<Series>),
    Spans(Vec<(Range<f32>, String, Colour)>),
}

pub struct Timeline {
    pub title: String,
    pub seconds: f32,
    pub lanes: Vec<(String, Lane)>,
}

impl Lane {
    fn height(&self) -> i32 {
        if matches!(self, Self::Curves(_)) { 110 } else { 26 }
    }
}

impl Timeline {
    pub fn draw(&self) -> Result<RgbImage, RenderError> {
        let bottom = TOP + self.lanes.iter().map(|(_, lane)| lane.height() + GAP).sum::<i32>();
        let size = (WIDTH, bottom as u32 + 36);
        let mut image = RgbImage::from_pixel(size.0, size.1, [255; 3].into());
        let area = BitMapBackend::with_buffer(&mut image, size).into_drawing_area();
        let x = |seconds: f32| LEFT + (seconds / self.seconds * (RIGHT - LEFT) as f32) as i32;
        area.draw_text(&self.title, &font(28, TEXT), (24, 18))?;
        let steps = [1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 300.0];
        let step = steps.into_iter().find(|step| self.seconds / step <= 16.0).unwrap_or(1800.0);
        for seconds in (0..=(self.seconds / step) as u32).map(|tick| tick as f32 * step) {
            let left = x(seconds);
            area.draw(&PathElement::new([(left, TOP), (left, bottom)], BLACK.mix(0.12)))?;
            let label = format!("{seconds} s");
            area.draw_text(&label, &font(TEXT_SIZE, FAINT), (left - 14, bottom + 4))?;
        }
        let mut top = TOP;
        for (name, lane) in &self.lanes {
            let base = top + lane.height();
            area.draw(&Rectangle::new([(LEFT, top), (RIGHT, base)], BLACK.mix(0.035).filled()))?;
            area.draw_text(name, &font(TEXT_SIZE, TEXT), (24, top + 5))?;
            match lane {
                Lane::Spans(spans) => {
                    for (seconds, label, colour) in spans {
                        let (from, to) = (x(seconds.start), x(seconds.end));
                        let corners = [(from, top), ((to - 1).max(from + 1), base)];
                        area.draw(&Rectangle::new(corners, colour.rgb().mix(0.35).filled()))?;
                        let max_characters = ((to - from - 4) / CHARACTER_WIDTH).max(0) as usize;
                        let text = String::from_iter(label.chars().take(max_characters));
                        area.draw_text(&text, &font(TEXT_SIZE, TEXT), (from + 4, top + 5))?;
                    }
                }
                Lane::Curves(curves) => {
                    let values =
                        curves.iter().flat_map(|series| &series.points).map(|point| point.1);
                    let (min, max) = values.fold((0.0f32, 1.0f32), |(min, max), value| {
                        (min.min(value), max.max(value))
                    });
                    let y = |value: f32| {
                        base - 4 - ((value - min) / (max - min) * (base - top - 8) as f32) as i32
                    };
                    for (value, y) in [(max, top), (min, base - 16)] {
                        area.draw_text(&format!("{value:.1}"), &font(14, FAINT), (LEFT - 38, y))?;
                    }
                    for (row, series) in (1..).zip(curves) {
                        let colour = series.colour.rgb();
                        let points = series.points.iter().map(|&(t, value)| (x(t), y(value)));
                        let points = Vec::from_iter(points);
                        area.draw(&PathElement::new(points, colour.stroke_width(2)))?;
                        let position = (36, top + 5 + 20 * row);
                        area.draw_text(&series.name, &font(TEXT_SIZE, colour), position)?;
                    }
                }
            }
            top = base + GAP;
        }
        drop(area);
        Ok(image)
    }
}
