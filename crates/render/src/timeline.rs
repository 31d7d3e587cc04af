//! Lanes of curves and of named spans, over one axis of time.

use std::ops::Range;

use image::RgbImage;
use plotters::prelude::*;

use crate::canvas::{FAINT, TEXT, font};
use crate::{Ink, PictureError, Series};

const WIDTH: u32 = 1400;
const LEFT: i32 = 170;
const RIGHT: i32 = WIDTH as i32 - 24;
const TOP: i32 = 64;
const GAP: i32 = 8;
const TEXT_SIZE: u32 = 16;
const CHARACTER_WIDTH: i32 = 8;

pub enum Lane {
    /// Each over seconds. They share one scale.
    Curves(Vec<Series>),
    Spans(Vec<(Range<f32>, String, Ink)>),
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
    pub fn draw(&self) -> Result<RgbImage, PictureError> {
        let bottom = TOP + self.lanes.iter().map(|own| own.1.height() + GAP).sum::<i32>();
        let size = (WIDTH, bottom as u32 + 36);
        let mut picture = RgbImage::from_pixel(size.0, size.1, [255; 3].into());
        let area = BitMapBackend::with_buffer(&mut picture, size).into_drawing_area();
        let x = |seconds: f32| LEFT + (seconds / self.seconds * (RIGHT - LEFT) as f32) as i32;
        area.draw_text(&self.title, &font(28, TEXT), (24, 18))?;
        let steps = [1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 300.0];
        let step = steps.into_iter().find(|step| self.seconds / step <= 16.0).unwrap_or(1800.0);
        for seconds in (0..=(self.seconds / step) as u32).map(|number| number as f32 * step) {
            area.draw(&PathElement::new(
                [(x(seconds), TOP), (x(seconds), bottom)],
                BLACK.mix(0.12),
            ))?;
            area.draw_text(
                &format!("{seconds} s"),
                &font(TEXT_SIZE, FAINT),
                (x(seconds) - 14, bottom + 4),
            )?;
        }
        let mut top = TOP;
        for (name, lane) in &self.lanes {
            let low = top + lane.height();
            area.draw(&Rectangle::new([(LEFT, top), (RIGHT, low)], BLACK.mix(0.035).filled()))?;
            area.draw_text(name, &font(TEXT_SIZE, TEXT), (24, top + 5))?;
            match lane {
                Lane::Spans(spans) => {
                    for (seconds, label, ink) in spans {
                        let (from, to) = (x(seconds.start), x(seconds.end));
                        area.draw(&Rectangle::new(
                            [(from, top), ((to - 1).max(from + 1), low)],
                            ink.colour().mix(0.35).filled(),
                        ))?;
                        let fitting = String::from_iter(
                            label.chars().take(((to - from - 4) / CHARACTER_WIDTH).max(0) as usize),
                        );
                        area.draw_text(&fitting, &font(TEXT_SIZE, TEXT), (from + 4, top + 5))?;
                    }
                }
                Lane::Curves(all) => {
                    let values = all.iter().flat_map(|series| &series.points).map(|point| point.1);
                    let (least, most) = values.fold((0.0f32, 1.0f32), |(least, most), own| {
                        (least.min(own), most.max(own))
                    });
                    let y = |value: f32| {
                        low - 4 - ((value - least) / (most - least) * (low - top - 8) as f32) as i32
                    };
                    for (value, at) in [(most, top), (least, low - 16)] {
                        area.draw_text(&format!("{value:.1}"), &font(14, FAINT), (LEFT - 38, at))?;
                    }
                    for (row, series) in (1..).zip(all) {
                        let points = Vec::from_iter(
                            series.points.iter().map(|&(seconds, value)| (x(seconds), y(value))),
                        );
                        area.draw(&PathElement::new(points, series.ink.colour().stroke_width(2)))?;
                        area.draw_text(
                            &series.name,
                            &font(TEXT_SIZE, series.ink.colour()),
                            (36, top + 5 + 20 * row),
                        )?;
                    }
                }
            }
            top = low + GAP;
        }
        drop(area);
        Ok(picture)
    }
}
