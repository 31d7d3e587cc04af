//! The origin of another site's page that may use the service.

use std::str::FromStr;

use axum::http::Uri;

/// It is spelled as a browser spells it in the `Origin` header.
#[derive(Clone, Debug, PartialEq)]
pub struct PageOrigin(pub(crate) String);

impl FromStr for PageOrigin {
    type Err = &'static str;

    /// A page that is opened as a file has the origin `null`, which any site can claim, so that is refused.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let uri: Uri = text.to_ascii_lowercase().parse().ok()?;
            let (scheme, authority) = (uri.scheme_str()?, uri.authority()?.as_str());
            let default_port =
                [("http", ":80"), ("https", ":443")].into_iter().find(|pair| pair.0 == scheme);
            let authority = default_port
                .and_then(|(_, port)| authority.strip_suffix(port))
                .unwrap_or(authority);
            let is_plain = ["", "/"].contains(&uri.path()) && !authority.contains(['*', '@']);
            is_plain.then(|| Self(format!("{scheme}://{authority}")))
        };
        parse().ok_or("give one site's scheme, host and port, such as http://localhost:8000. Serve a page that is only a file, with `python3 -m http.server`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_names_one_site() {
        let cases = [
            ("http://LocalHost:8000/", Some("http://localhost:8000")),
            ("https://example.com:443", Some("https://example.com")),
            ("http://localhost:8080", Some("http://localhost:8080")),
            ("https://example.com/mine", None),
            ("https://*.example.com", None),
            ("localhost:8000", None),
            ("*", None),
            ("null", None),
        ];
        for (text, expected) in cases {
            assert_eq!(text.parse().ok().map(|origin: PageOrigin| origin.0).as_deref(), expected);
        }
    }
}
