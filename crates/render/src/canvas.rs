//! The shared font and text colours, captions and PNG encoding.

use std::sync::Once;

use image::RgbImage;
use plotters::prelude::{BitMapBackend, IntoDrawingArea, Rectangle};
use plotters::style::{
    BLACK, Color, FontStyle, IntoFont, RGBColor, TextStyle, WHITE, register_font,
};

use crate::RenderError;

pub(crate) const TEXT: RGBColor = RGBColor(30, 32, 38);
pub(crate) const FAINT: RGBColor = RGBColor(105, 108, 118);
pub(crate) const WARNING: RGBColor = RGBColor(185, 35, 30);

/// The font is embedded in the binary, so that drawing needs no system fonts.
pub(crate) fn font(size: u32, colour: RGBColor) -> TextStyle<'static> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        let registered = register_font("sans-serif", FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the built-in font is valid");
    });
    ("sans-serif", size).into_font().color(&colour)
}

/// Draws a line of text along the image's bottom edge.
pub fn caption(image: &mut RgbImage, text: &str) -> Result<(), RenderError> {
    let (width, height) = image.dimensions();
    let size = (height / 24).max(15);
    let top = height as i32 - 3 * size as i32 / 2;
    let area = BitMapBackend::with_buffer(image, (width, height)).into_drawing_area();
    area.draw(&Rectangle::new([(0, top), (width as i32, height as i32)], BLACK.mix(0.6).filled()))?;
    Ok(area.draw_text(text, &font(size, WHITE), (size as i32 / 2, top + size as i32 / 4))?)
}

/// Encodes a PNG file that names alive as its maker.
pub fn png(image: &RgbImage) -> Result<Vec<u8>, RenderError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, image.width(), image.height());
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder
        .add_text_chunk("Software".into(), "alive".into())
        .and_then(|()| encoder.write_header()?.write_image_data(image))
        .map_err(|error| RenderError(error.to_string()))?;
    Ok(bytes)
}

/// Takes the start of a file.
pub fn is_our_png(start: &[u8]) -> bool {
    const MARK: &[u8] = b"tEXtSoftware\0alive";
    start.windows(MARK.len()).any(|window| window == MARK)
}
