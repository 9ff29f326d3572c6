//! A reverse proxy on loopback that records what passes through it.
//!
//! One thread moves the traffic and another writes the capture, so a slow or full disk never delays a response.

mod connect;
mod forward;
mod queue;
mod tap;
mod tls;
mod upstream;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::sync::oneshot;

use super::Warnings;
use super::capture::Capture;
use super::exchange::Recorder;
pub use connect::Network;
use forward::Forwarder;
use tap::{Downstream, HangUp};
pub use tls::Trust;
pub use upstream::Upstream;

/// A port on which nothing is answered yet.
pub struct Port {
    listener: TcpListener,
    upstream: Upstream,
    /// What a client uses in place of the upstream's URL.
    pub url: String,
}

impl Port {
    /// 0 takes any free one.
    pub fn bind(number: u16, upstream: Upstream) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, number));
        let listener = listener.with_context(|| format!("cannot listen on port {number}"))?;
        let address = listener.local_addr()?;
        ensure!(!upstream.is_local() || upstream.port() != address.port(), "the upstream is the proxy's own port");
        Ok(Self { listener, url: format!("http://{address}{}", upstream.path()), upstream })
    }
}

pub struct Proxy {
    stop: oneshot::Sender<()>,
    recording: JoinHandle<Result<()>>,
}

impl Proxy {
    pub fn start(port: Port, network: &Network, mut capture: Capture) -> Result<Self> {
        let (queue, backlog) = queue::new();
        let forwarder = Arc::new(Forwarder::new(port.upstream, network, queue)?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        port.listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(port.listener) })?;
        capture.write()?;

        let (stop, stopped) = oneshot::channel::<()>();
        let warnings = capture.warnings.clone();
        thread::spawn(move || {
            runtime.spawn(accept(listener, forwarder, warnings));
            // Nothing is ever sent: dropping the sender is the signal.
            runtime.block_on(stopped).unwrap_or_default();
            // This drops every connection, and with the last of them the recorder's queue closes.
            runtime.shutdown_background();
        });
        let recording = thread::spawn(move || backlog.record(Recorder::new(capture)));
        Ok(Self { stop, recording })
    }

    /// Waits until the capture is written. An error means that the capture ends early; the traffic was not affected.
    pub fn stop(self) -> Result<()> {
        drop(self.stop);
        self.recording.join().map_err(|_| anyhow!("the recorder crashed"))?
    }
}

async fn accept(listener: tokio::net::TcpListener, forwarder: Arc<Forwarder>, warnings: Warnings) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => drop(tokio::spawn(serve(socket, Arc::clone(&forwarder)))),
            // Most likely out of descriptors, which passes as connections close.
            Err(error) => {
                warnings.say(format!("cannot accept a connection, and will try again: {error}"));
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve(socket: tokio::net::TcpStream, forwarder: Arc<Forwarder>) {
    if let Err(error) = socket.set_nodelay(true) {
        log::debug!("cannot turn off the delay of small writes: {error}");
    }
    let hang_up = HangUp::default();
    let connection = TokioIo::new(Downstream { socket, hang_up: hang_up.clone() });
    let service = service_fn(|request| forwarder.forward(request, hang_up.clone()));
    let mut server = http1::Builder::new();
    server.preserve_header_case(true).auto_date_header(false);
    if let Err(error) = server.serve_connection(connection, service).await {
        // It has been recorded, and passed on by closing.
        log::debug!("a connection failed: {}", tap::describe(error));
    }
}
