//! Connects to the upstream as the recorded program would have: directly, or through its HTTP proxy.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use anyhow::Result;
use hyper::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower_service::Service;

use super::tls::{self, Trust};
use super::upstream::Upstream;

type Error = Box<dyn std::error::Error + Send + Sync>;

#[derive(Default)]
pub struct Network {
    pub proxy: Option<Upstream>,
    pub trust: Trust,
}

pub fn connector(upstream: &Upstream, network: &Network) -> Result<HttpsConnector<Connector>> {
    let uses_tls = upstream.is_secure() || network.proxy.as_ref().is_some_and(Upstream::is_secure);
    // A machine with no certificates can still record plain HTTP.
    let config = if uses_tls { tls::config(&network.trust)? } else { tls::trusting_nothing()? };
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let to_proxy = HttpsConnector::from((tcp.clone(), config.clone()));
    Ok(HttpsConnector::from((Connector { tcp, to_proxy, proxy: network.proxy.clone() }, config)))
}

/// Opens the connection over which the upstream is spoken to, with TLS or without.
#[derive(Clone)]
pub struct Connector {
    tcp: HttpConnector,
    to_proxy: HttpsConnector<HttpConnector>,
    proxy: Option<Upstream>,
}

impl Connector {
    async fn connect(mut self, target: Uri) -> Result<Stream, Error> {
        let Some(proxy) = self.proxy else {
            return Ok(Stream { io: MaybeHttpsStream::Http(self.tcp.call(target).await?), ends_at_proxy: false });
        };
        let through = |error| anyhow::Error::from_boxed(error).context(format!("through the proxy {}", proxy.origin()));
        if target.scheme_str() != Some("https") {
            let io = self.to_proxy.call(proxy.origin_uri()).await.map_err(through)?;
            return Ok(Stream { io, ends_at_proxy: true });
        }
        let mut tunnel = Tunnel::new(proxy.origin_uri(), self.to_proxy);
        if let Some(login) = proxy.login() {
            tunnel = tunnel.with_auth(login.clone());
        }
        let io = tunnel.call(target).await.map_err(|error| through(error.into()))?;
        Ok(Stream { io, ends_at_proxy: false })
    }
}

impl Service<Uri> for Connector {
    type Response = Stream;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Stream, Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        Box::pin(self.clone().connect(target))
    }
}

pub struct Stream {
    io: MaybeHttpsStream<TokioIo<TcpStream>>,
    /// Requests on such a connection must name their whole URL.
    ends_at_proxy: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        self.io.connected().proxy(self.ends_at_proxy)
    }
}

impl Read for Stream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: ReadBufCursor) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(context, buffer)
    }
}

impl Write for Stream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
