//! A sheet is one image for review, with a title, notes, an optional chart and a grid of cells.

use image::RgbImage;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::canvas::{FAINT, TEXT, WARNING, font};
use crate::{LineChart, RenderError};

const MARGIN: u32 = 24;
const GAP: u32 = 6;
const LABEL_WIDTH: u32 = 120;
const LINE_HEIGHT: u32 = 26;
const TEXT_SIZE: u32 = 19;
/// The character width assumed for wrapping text, in pixels. It slightly exceeds the true mean.
const CHARACTER_WIDTH: u32 = 9;
const CHART_HEIGHT: u32 = 250;

pub enum Cell {
    /// The image is drawn from the cell's top left corner, and should have the cell's size.
    Image(RgbImage),
    Chart(LineChart),
    /// Text that explains why there is no image.
    Note(String),
}

pub struct Row {
    /// The lines of the row's label.
    pub label: Vec<String>,
    pub cells: Vec<Cell>,
}

#[derive(Default)]
pub struct Sheet {
    pub title: String,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    pub chart: Option<LineChart>,
    pub headings: Vec<String>,
    pub cell_size: (u32, u32),
    pub rows: Vec<Row>,
}

impl Sheet {
    pub fn draw(&self) -> Result<RgbImage, RenderError> {
        let (cell_width, cell_height) = self.cell_size;
        let width = LABEL_WIDTH + self.headings.len() as u32 * (cell_width + GAP);
        let wrap_all = |texts: &[String], colour: RGBColor| -> Vec<(String, RGBColor)> {
            texts.iter().flat_map(|text| wrap(text, width)).map(|line| (line, colour)).collect()
        };
        let lines = [wrap_all(&self.notes, TEXT), wrap_all(&self.warnings, WARNING)].concat();
        let chart_top = MARGIN + 44 + LINE_HEIGHT * lines.len() as u32 + GAP;
        let grid_top =
            chart_top + self.chart.as_ref().map_or(0, |_| CHART_HEIGHT) + LINE_HEIGHT + 2 * GAP;
        let row_top = |row: usize| grid_top + row as u32 * (cell_height + GAP);
        let cell_left = |column: usize| MARGIN + LABEL_WIDTH + column as u32 * (cell_width + GAP);

        let size = (width + 2 * MARGIN, row_top(self.rows.len()) + MARGIN);
        let mut sheet = RgbImage::from_pixel(size.0, size.1, [255; 3].into());
        let mut images = Vec::new();
        {
            let canvas = BitMapBackend::with_buffer(&mut sheet, size).into_drawing_area();
            let region =
                |left: u32, top: u32, size: (u32, u32)| canvas.clone().shrink((left, top), size);
            canvas.draw_text(&self.title, &font(32, TEXT), (MARGIN as i32, MARGIN as i32))?;
            for (top, (line, colour)) in (MARGIN + 44..).step_by(LINE_HEIGHT as usize).zip(&lines) {
                canvas.draw_text(line, &font(TEXT_SIZE, *colour), (MARGIN as i32, top as i32))?;
            }
            if let Some(chart) = &self.chart {
                chart.draw(&region(MARGIN, chart_top, (width, CHART_HEIGHT)))?;
            }
            for (column, heading) in self.headings.iter().enumerate() {
                let top = grid_top - LINE_HEIGHT - GAP;
                let area = region(cell_left(column), top, (cell_width, LINE_HEIGHT));
                draw_centred(&area, std::slice::from_ref(heading), TEXT)?;
            }
            for (index, row) in self.rows.iter().enumerate() {
                let top = row_top(index);
                let label_area = region(MARGIN, top, (LABEL_WIDTH - GAP, cell_height));
                draw_centred(&label_area, &row.label, TEXT)?;
                for (column, cell) in row.cells.iter().enumerate() {
                    let area = region(cell_left(column), top, self.cell_size);
                    match cell {
                        Cell::Image(image) => images.push((image, cell_left(column), top)),
                        Cell::Chart(chart) => chart.draw(&area)?,
                        Cell::Note(note) => {
                            area.fill(&RGBColor(238, 239, 242))?;
                            draw_centred(&area, &wrap(note, cell_width - 2 * GAP), FAINT)?;
                        }
                    }
                }
            }
        }
        for (image, left, top) in images {
            image::imageops::replace(&mut sheet, image, left.into(), top.into());
        }
        Ok(sheet)
    }
}

fn draw_centred(
    area: &DrawingArea<BitMapBackend, Shift>,
    lines: &[String],
    colour: RGBColor,
) -> Result<(), RenderError> {
    let (width, height) = area.dim_in_pixel();
    let style = font(TEXT_SIZE, colour).pos(Pos::new(HPos::Center, VPos::Center));
    let first = (height as i32 - LINE_HEIGHT as i32 * (lines.len() as i32 - 1)) / 2;
    for (y, line) in (first..).step_by(LINE_HEIGHT as usize).zip(lines) {
        area.draw_text(line, &style, (width as i32 / 2, y))?;
    }
    Ok(())
}

fn wrap(text: &str, width: u32) -> Vec<String> {
    let max_characters = (width / CHARACTER_WIDTH) as usize;
    text.split_whitespace().fold(Vec::new(), |mut lines: Vec<String>, word| {
        let fits = |line: &String| line.chars().count() + word.chars().count() < max_characters;
        match lines.last_mut().filter(|line| fits(line)) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
        lines
    })
}
