//! What all drawing shares: the font, the colours of text, and PNG encoding.

use std::io::Cursor;
use std::sync::Once;

use image::{ImageFormat, RgbImage};
use plotters::prelude::{BitMapBackend, IntoDrawingArea, Rectangle};
use plotters::style::{
    BLACK, Color, FontStyle, IntoFont, RGBColor, TextStyle, WHITE, register_font,
};

use crate::PictureError;

pub(crate) const TEXT: RGBColor = RGBColor(30, 32, 38);
pub(crate) const FAINT: RGBColor = RGBColor(105, 108, 118);
pub(crate) const ALARM: RGBColor = RGBColor(185, 35, 30);

/// The font is carried in the binary, so that pictures need nothing from the system.
pub(crate) fn font(size: u32, colour: RGBColor) -> TextStyle<'static> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        let registered = register_font("sans-serif", FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the built-in font is valid");
    });
    ("sans-serif", size).into_font().color(&colour)
}

/// Writes a line along the picture's bottom edge.
pub fn caption(picture: &mut RgbImage, text: &str) -> Result<(), PictureError> {
    let (width, height) = picture.dimensions();
    let size = (height / 24).max(15);
    let top = height as i32 - 3 * size as i32 / 2;
    let area = BitMapBackend::with_buffer(picture, (width, height)).into_drawing_area();
    area.draw(&Rectangle::new([(0, top), (width as i32, height as i32)], BLACK.mix(0.6).filled()))?;
    Ok(area.draw_text(text, &font(size, WHITE), (size as i32 / 2, top + size as i32 / 4))?)
}

pub fn png(picture: &RgbImage) -> Result<Vec<u8>, PictureError> {
    let mut bytes = Cursor::new(Vec::new());
    picture
        .write_to(&mut bytes, ImageFormat::Png)
        .map_err(|error| PictureError(error.to_string()))?;
    Ok(bytes.into_inner())
}
