//! A self-contained HTML page. All text is escaped.

use base64::Engine;

const STYLE: &str = "body{font:16px/1.5 system-ui,sans-serif;color:#1e2026;background:#fff;\
max-width:920px;margin:2rem auto;padding:0 1rem}h2{margin-top:2.2rem;border-bottom:1px solid #ddd}\
svg,img{max-width:100%;height:auto}table{border-collapse:collapse;display:block;overflow-x:auto}\
th,td{padding:.25rem .8rem;text-align:right;border-bottom:1px solid #e4e4e8}\
th:first-child,td:first-child{text-align:left}summary{cursor:pointer;margin:.4rem 0}\
.warning{background:#fdeeee;border-left:4px solid #b9231e;padding:.5rem .8rem}";

pub struct Page(String);

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escape(text))
}

impl Page {
    pub fn new(title: &str) -> Self {
        Self(format!(
            "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
             <meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\
             {}<style>{STYLE}</style></head><body>\n{}\n",
            element("title", title),
            element("h1", title),
        ))
    }

    pub fn heading(&mut self, text: &str) {
        self.add(&element("h2", text));
    }

    pub fn paragraph(&mut self, text: &str) {
        self.add(&element("p", text));
    }

    pub fn warning(&mut self, text: &str) {
        self.add(&format!("<p class=\"warning\">{}</p>", escape(text)));
    }

    pub fn table(&mut self, headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        let head: String = headings.iter().map(|heading| element("th", heading)).collect();
        let row = |cells: Vec<String>| {
            format!("<tr>{}</tr>", String::from_iter(cells.iter().map(|c| element("td", c))))
        };
        let body: String = rows.into_iter().map(row).collect();
        self.add(&format!("<table><tr>{head}</tr>{body}</table>"));
    }

    /// Adds SVG without escaping it, so it must come from this crate's charts.
    pub fn chart(&mut self, svg: &str) {
        self.add(svg);
    }

    pub fn image(&mut self, description: &str, png: &[u8]) {
        let data = base64::prelude::BASE64_STANDARD.encode(png);
        let alt = escape(description);
        self.add(&format!("<img alt=\"{alt}\" src=\"data:image/png;base64,{data}\">"));
    }

    /// Adds an image that appears when its description is clicked.
    pub fn collapsed_image(&mut self, description: &str, png: &[u8]) {
        self.add(&format!("<details>{}", element("summary", description)));
        self.image(description, png);
        self.add("</details>");
    }

    pub fn finish(self) -> String {
        self.0 + "</body></html>\n"
    }

    fn add(&mut self, html: &str) {
        self.0.extend([html, "\n"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Bar, Colour, LineChart, Series, bar_chart};

    #[test]
    fn user_text_is_escaped_everywhere() {
        let text = "\"><script>alert(1)</script>";
        let mut page = Page::new(text);
        page.heading(text);
        page.paragraph(text);
        page.warning(text);
        page.table(&[text], [vec![text.into()]]);
        page.collapsed_image(text, &[]);
        let bar = Bar { name: text.into(), percent: -3.0, colour: Colour::Blue, is_limit: false };
        page.chart(&bar_chart(&[bar]).unwrap());
        let flat = Series { name: text.into(), colour: Colour::Blue, points: vec![(1.0, 2.0)] };
        let chart = LineChart { x_label: text.into(), series: vec![flat], ..Default::default() };
        page.chart(&chart.svg((300, 200)).unwrap());
        let html = page.finish();
        assert!(!html.contains("<script"));
        assert_eq!(html.matches("&lt;script").count(), 12);
    }
}
