//! What all drawing shares: the font, the colours of text, and PNG encoding.

use std::io::Cursor;
use std::sync::Once;

use image::{ImageFormat, RgbImage};
use plotters::style::{FontStyle, IntoFont, RGBColor, TextStyle, register_font};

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

pub fn png(picture: &RgbImage) -> Result<Vec<u8>, PictureError> {
    let mut bytes = Cursor::new(Vec::new());
    picture
        .write_to(&mut bytes, ImageFormat::Png)
        .map_err(|error| PictureError(error.to_string()))?;
    Ok(bytes.into_inner())
}
