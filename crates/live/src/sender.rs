//! Sends frames to one target over UDP.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs, UdpSocket};

use alive_export::{ArkitFrame, VmcAvatar, live_link_packet};
use alive_media::FrameRate;
use alive_release::LoadedModel;

use crate::target::Protocol;
use crate::{LiveError, Result, Target};

pub struct Sender {
    pub target: Target,
    socket: UdpSocket,
    avatar: VmcAvatar,
}

fn connect(target: &Target) -> io::Result<UdpSocket> {
    // Unreal and most VTuber programs listen only on IPv4.
    let addresses = (target.host.as_str(), target.port).to_socket_addrs()?;
    let address = addresses.min_by_key(|address| address.is_ipv6()).ok_or(ErrorKind::NotFound)?;
    let any: IpAddr =
        if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(address)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

impl Sender {
    /// `model` has the rig that the frames are for.
    pub fn new(target: Target, model: &LoadedModel) -> Result<Self> {
        let socket = connect(&target)
            .map_err(|cause| LiveError::Unreachable { target: target.to_string(), cause })?;
        let mut avatar = VmcAvatar::new(model.avatar.as_deref());
        if let Protocol::Vmc(Some(expressions)) = target.protocol {
            avatar.expressions = expressions;
        }
        Ok(Self { target, socket, avatar })
    }

    /// The caller should go on after an error, as a receiver may start late and a network may come back.
    pub fn send(&self, frame: &ArkitFrame, number: u32, rate: FrameRate) -> io::Result<()> {
        let packets = match &self.target.protocol {
            Protocol::LiveLink { subject } => {
                vec![live_link_packet(frame, subject, number, rate.per_second())]
            }
            Protocol::Vmc(_) => self.avatar.packets(frame, rate.seconds(number)),
        };
        packets.iter().try_for_each(|packet| self.socket.send(packet).map(drop))
    }
}
