//! Accepts connections on loopback, on a thread of its own.

use std::net::{IpAddr, Ipv4Addr, TcpListener};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, header};
use tokio::net::TcpStream;
use tokio::sync::oneshot;

use super::Warnings;

const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// Port 0 takes any free one.
pub fn bind(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| format!("cannot listen on port {port}"))
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// A web page can point a name of its own at loopback, and would then pass for a local program.
pub fn is_addressed_locally(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST);
    host.is_none_or(|host| Authority::try_from(host.as_bytes()).is_ok_and(|host| is_loopback(host.host())))
}

pub struct Server {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Server {
    pub fn start<F: Future<Output = ()> + Send + 'static>(
        listener: TcpListener,
        warnings: Warnings,
        serve: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        runtime.spawn(async move {
            loop {
                let socket = accept(&listener, &warnings).await;
                tokio::spawn(serve(socket));
            }
        });
        let (stop, stopped) = oneshot::channel::<()>();
        let thread = thread::spawn(move || {
            // Nothing is ever sent: dropping the sender is the signal.
            runtime.block_on(stopped).unwrap_or_default();
            runtime.shutdown_background();
        });
        Ok(Self { stop, thread })
    }

    /// Drops every connection.
    pub fn stop(self) {
        drop(self.stop);
        if self.thread.join().is_err() {
            log::debug!("the server's thread panicked");
        }
    }
}

async fn accept(listener: &tokio::net::TcpListener, warnings: &Warnings) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                if let Err(error) = socket.set_nodelay(true) {
                    log::debug!("cannot turn off the delay of small writes: {error}");
                }
                return socket;
            }
            // Most likely out of descriptors, which passes as connections close.
            Err(error) => {
                warnings.say(format!("cannot accept a connection, and will try again: {error}"));
                tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}
