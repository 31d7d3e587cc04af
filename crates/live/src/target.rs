//! The address of a program that receives a live face.

use std::fmt;
use std::str::FromStr;

use alive_export::Expressions;

const LIVE_LINK_PORT: u16 = 11111;
const VMC_PORT: u16 = 39539;
const DEFAULT_SUBJECT: &str = "alive";
const MAX_SUBJECT_BYTES: usize = 255;
const HINT: &str =
    "give livelink://HOST:PORT or vmc://HOST:PORT, such as livelink://127.0.0.1:11111";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Protocol {
    LiveLink {
        subject: String,
    },
    /// By default, the expressions follow the avatar.
    Vmc(Option<Expressions>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub(crate) protocol: Protocol,
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (scheme, rest) = text.split_once("://").ok_or(HINT)?;
        let (address, path) = rest.split_once('/').unwrap_or((rest, ""));
        let live_link =
            |subject: &str| (Protocol::LiveLink { subject: subject.into() }, LIVE_LINK_PORT);
        let (protocol, default_port) = match (&*scheme.to_ascii_lowercase(), path) {
            ("livelink", "") => live_link(DEFAULT_SUBJECT),
            ("livelink", _) if path.len() > MAX_SUBJECT_BYTES => {
                return Err("give the subject a shorter name");
            }
            ("livelink", _) => live_link(path),
            ("vmc", "") => (Protocol::Vmc(None), VMC_PORT),
            ("vmc", "presets") => (Protocol::Vmc(Some(Expressions::Presets)), VMC_PORT),
            ("vmc", "perfect-sync") => (Protocol::Vmc(Some(Expressions::PerfectSync)), VMC_PORT),
            ("vmc", _) => return Err("after the port, give /presets, /perfect-sync or nothing"),
            _ => return Err(HINT),
        };
        let (host, port) = match address.rsplit_once(':').filter(|_| !address.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|&port| port > 0)),
            None => (address, Some(default_port)),
        };
        let (host, port) =
            (host.trim_matches(['[', ']']), port.ok_or("give a port from 1 to 65535")?);
        (!host.is_empty()).then(|| Self { protocol, host: host.into(), port }).ok_or(HINT)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let scheme = if let Protocol::Vmc(_) = self.protocol { "vmc" } else { "livelink" };
        match self.host.contains(':') {
            true => write!(f, "{scheme}://[{}]:{}", self.host, self.port),
            false => write!(f, "{scheme}://{}:{}", self.host, self.port),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_needs_a_protocol_and_a_host() {
        let cases = [
            ("livelink://localhost", Some("livelink://localhost:11111")),
            ("LiveLink://pc:5/My face", Some("livelink://pc:5")),
            ("vmc://[::1]", Some("vmc://[::1]:39539")),
            ("vmc://[::1]:7/perfect-sync", Some("vmc://[::1]:7")),
            ("vmc://pc/vowels", None),
            ("vmc://pc:0", None),
            ("vmc://pc:70000", None),
            ("vmc://:7", None),
            ("udp://pc:7", None),
            ("pc:7", None),
        ];
        for (text, expected) in cases {
            assert_eq!(text.parse().ok().as_ref().map(Target::to_string).as_deref(), expected);
        }
    }
}
