//! Embeds the scripts and styles in the binary, and builds HTML pages from them.

use base64::Engine;

macro_rules! assets {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../assets/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = assets! {
    "api.js" "chart.js" "desk.js" "dom.js" "drafts.js" "identity.js" "microphone.js" "microphone_worklet.js"
    "operate.js" "pack.js" "player.js" "pose.js"
    "progress.js" "promote.js" "review.js" "review_file.js" "speaker.js" "status.js" "studio.js" "style.css"
    "timing.js" "uploads.js" "view.js"
};
/// The content security policy that stops a single-file page from loading anything else.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; media-src blob:";

/// Tells from its start whether a file is one of the single-file pages.
pub fn is_our_page(start: &str) -> bool {
    start.contains(POLICY)
}

pub fn asset(name: &str) -> Option<&'static str> {
    ASSETS.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

fn page(title: &str, head: &str, body: &str) -> String {
    let title = title.replace('&', "&amp;").replace('<', "&lt;");
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width,initial-scale=1\"><link rel=\"icon\" href=\"data:,\">\
         <title>{title}</title>\n{head}</head>\n<body><noscript>This page needs JavaScript.</noscript>\n{body}</body></html>\n"
    )
}

pub fn studio_page() -> String {
    page(
        "alive studio",
        r#"<link rel="stylesheet" href="/assets/style.css">"#,
        r#"<script type="module" src="/assets/studio.js"></script>"#,
    )
}

pub fn review_page(creator: &str, pack: &[u8]) -> String {
    let modules = [
        "dom.js",
        "drafts.js",
        "pack.js",
        "pose.js",
        "view.js",
        "chart.js",
        "identity.js",
        "timing.js",
        "review.js",
        "review_file.js",
    ];
    single_file_page(&format!("Review of {creator}"), &modules, pack)
}

/// The modules are concatenated into one script. So list each one after those that it imports,
/// and keep their top-level names unique.
pub(crate) fn single_file_page(title: &str, modules: &[&str], pack: &[u8]) -> String {
    let lines = modules.iter().flat_map(|name| asset(name).expect("ASSETS lists the file").lines());
    let lines = lines.filter(|line| !line.starts_with("import "));
    let script = Vec::from_iter(lines.map(|line| line.trim_start_matches("export "))).join("\n");
    let style = asset("style.css").expect("ASSETS lists the file");
    let data = base64::prelude::BASE64_STANDARD.encode(pack);
    page(
        title,
        &format!(
            "<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\"><style>\n{style}</style>"
        ),
        &format!(
            "<script type=\"module\">\n{script}\n</script>\n<script id=\"pack\" type=\"application/octet-stream\">{data}</script>"
        ),
    )
}
