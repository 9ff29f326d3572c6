//! A reverse proxy on loopback that records what passes through it.
//!
//! One thread moves the traffic and another writes the capture, so a slow or full disk never delays a response.

mod forward;
mod tap;
mod upstream;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::sync::oneshot;

use super::capture::Capture;
use super::exchange::Recorder;
use forward::Forwarder;
use tap::{Downstream, HangUp};
pub use upstream::Upstream;

pub struct Proxy {
    url: String,
    stop: oneshot::Sender<()>,
    recording: JoinHandle<Result<()>>,
}

impl Proxy {
    /// Port 0 takes any free one.
    pub fn start(upstream: Upstream, port: u16, mut capture: Capture) -> Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| format!("cannot listen on port {port}"))?;
        let address = listener.local_addr()?;
        ensure!(!upstream.is_local() || upstream.port() != address.port(), "the upstream is the proxy's own port");
        let url = format!("http://{address}{}", upstream.path());

        let (steps, reported) = mpsc::channel();
        let forwarder = Arc::new(Forwarder::new(upstream, steps)?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        capture.flush()?;

        let (stop, stopped) = oneshot::channel();
        thread::spawn(move || {
            runtime.spawn(accept(listener, forwarder));
            let _ = runtime.block_on(stopped);
            // This drops every connection, and with the last of them the recorder's channel closes.
            runtime.shutdown_background();
        });
        let recording = thread::spawn(move || {
            let mut recorder = Recorder::new(capture);
            reported.into_iter().try_for_each(|(key, time, step)| recorder.record(key, time, step))?;
            recorder.finish()
        });
        Ok(Self { url, stop, recording })
    }

    /// What a client uses in place of the upstream's URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Waits until the capture is written. An error means that the capture ends early; the traffic was not affected.
    pub fn stop(self) -> Result<()> {
        drop(self.stop);
        self.recording.join().map_err(|_| anyhow!("the recorder crashed"))?
    }
}

async fn accept(listener: tokio::net::TcpListener, forwarder: Arc<Forwarder>) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => drop(tokio::spawn(serve(socket, Arc::clone(&forwarder)))),
            // Most likely out of descriptors, which passes as connections close.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn serve(socket: tokio::net::TcpStream, forwarder: Arc<Forwarder>) {
    let _ = socket.set_nodelay(true);
    let hang_up = HangUp::default();
    let connection = TokioIo::new(Downstream { socket, hang_up: hang_up.clone() });
    let service = service_fn(|request| forwarder.forward(request, hang_up.clone()));
    // A failed connection has been recorded and passed on by closing; there is nobody else to tell.
    let _ = http1::Builder::new()
        .preserve_header_case(true)
        .auto_date_header(false)
        .serve_connection(connection, service)
        .await;
}
