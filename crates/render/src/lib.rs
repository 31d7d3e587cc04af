//! Draws meshes, charts, image grids and HTML pages. This crate does not depend on the pipeline.

mod canvas;
mod chart;
mod page;
mod painter;
mod raster;
mod sheet;
mod texture;
mod timeline;

pub use canvas::{caption, is_our_png, png};
pub use chart::{Bar, Colour, LineChart, Series, bar_chart};
pub use image::RgbImage;
pub use page::Page;
pub use painter::Painter;
pub use raster::Camera;
pub use sheet::{Cell, Row, Sheet};
pub use timeline::{Lane, Timeline};

#[derive(Debug, thiserror::Error)]
#[error("an image could not be drawn ({0})")]
pub struct RenderError(String);

impl<E: std::error::Error + Send + Sync> From<plotters::drawing::DrawingAreaErrorKind<E>>
    for RenderError
{
    fn from(error: plotters::drawing::DrawingAreaErrorKind<E>) -> Self {
        Self(error.to_string())
    }
}
