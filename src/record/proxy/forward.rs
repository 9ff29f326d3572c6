//! Forwards one request to the upstream and its response back.

use std::time::Duration;

use anyhow::Result;
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, Method, Request, Response, StatusCode};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use super::connect::{self, Connector, Network};
use super::queue::Queue;
use super::tap::{HangUp, Tapped, Watch, describe};
use super::upstream::Upstream;
use crate::record::capture::{Ending, Origin};
use crate::record::{exchange, server};

/// Headers that describe one connection and so are not forwarded.
const HOP_BY_HOP: [&str; 7] =
    ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "transfer-encoding", "upgrade"];

type Answer = Response<Either<Tapped, Full<Bytes>>>;

pub struct Forwarder {
    upstream: Upstream,
    client: Client<HttpsConnector<Connector>, Either<Incoming, Full<Bytes>>>,
    /// For an HTTP proxy that gets each request, where one for HTTPS gets only the request for a tunnel.
    proxy_login: Option<HeaderValue>,
    queue: Queue,
}

impl Forwarder {
    pub fn new(upstream: Upstream, network: &Network, queue: Queue) -> Result<Self> {
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(Duration::from_secs(30))
            .http1_preserve_header_case(true)
            .build(connect::connector(&upstream, network)?);
        let proxy_login = network.proxy.as_ref().filter(|_| !upstream.is_secure()).and_then(Upstream::login).cloned();
        Ok(Self { upstream, client, proxy_login, queue })
    }

    /// An error closes the client's connection, as the upstream closed ours.
    pub async fn forward(&self, request: Request<Incoming>, hang_up: HangUp) -> Result<Answer> {
        if let Some((status, reason)) = refusal(&request) {
            return own_answer(status, reason);
        }
        let (mut head, body) = request.into_parts();
        head.uri = self.upstream.target(&head.uri)?;
        head.version = hyper::Version::HTTP_11;
        drop_hop_by_hop(&mut head.headers);
        head.headers.remove(header::HOST);
        if let Some(login) = self.upstream.login() {
            head.headers.entry(header::AUTHORIZATION).or_insert_with(|| login.clone());
        }
        head.headers.extend(self.proxy_login.clone().map(|login| (header::PROXY_AUTHORIZATION, login)));

        let mut watch = Watch::default();
        let body = if exchange::may_be_model_call(&head.method, head.uri.path(), &head.headers) {
            // Read whole, so that it is recorded even if the upstream rejects it after the first bytes.
            let body = body.collect().await?.to_bytes();
            let url = head.uri.clone();
            let headers = head.headers.clone();
            let request = exchange::Request { url, headers, body: body.clone(), origin: Origin::default() };
            watch = Watch::begin(&self.queue, request);
            Either::Right(Full::new(body))
        } else {
            Either::Left(body)
        };

        match self.client.request(Request::from_parts(head, body)).await {
            Ok(mut response) => {
                watch.head(response.status().as_u16(), exchange::content_encoding(response.headers()));
                drop_hop_by_hop(response.headers_mut());
                Ok(response.map(|body| Either::Left(Tapped::new(body, watch, hang_up))))
            }
            Err(error) if error.is_connect() => {
                let cause = describe(error);
                watch.end(Ending::Unreachable, Some(cause.clone()));
                own_answer(StatusCode::BAD_GATEWAY, &format!("cannot reach {}: {cause}", self.upstream.origin()))
            }
            Err(error) => {
                let cause = describe(error);
                watch.end(Ending::Cut, Some(cause.clone()));
                Err(anyhow::Error::msg(cause))
            }
        }
    }
}

fn refusal(request: &Request<Incoming>) -> Option<(StatusCode, &'static str)> {
    let is_websocket = |upgrade: &HeaderValue| upgrade.as_bytes().eq_ignore_ascii_case(b"websocket");
    if request.method() == Method::CONNECT || request.uri().authority().is_some() {
        Some((StatusCode::BAD_REQUEST, "this is a base URL for one upstream, not a general HTTP proxy"))
    } else if !server::is_addressed_locally(request.headers()) {
        Some((StatusCode::MISDIRECTED_REQUEST, "address this proxy as 127.0.0.1 or localhost"))
    } else if request.headers().get(header::UPGRADE).is_some_and(is_websocket) {
        // Codex takes this status as the sign to use HTTP, which can be recorded.
        Some((StatusCode::UPGRADE_REQUIRED, "WebSockets are not recorded; use HTTP"))
    } else {
        None
    }
}

/// An error in the shape that the providers' clients know how to show.
fn own_answer(status: StatusCode, reason: &str) -> Result<Answer> {
    let error = serde_json::json!({ "type": "proxy_error", "message": format!("sightline record: {reason}") });
    let body = Full::from(serde_json::json!({ "type": "error", "error": error }).to_string());
    Ok(Response::builder().status(status).header(header::CONTENT_TYPE, "application/json").body(Either::Right(body))?)
}

fn drop_hop_by_hop(headers: &mut HeaderMap) {
    let named = headers.get(header::CONNECTION).and_then(|names| names.to_str().ok()).unwrap_or_default().to_owned();
    for name in named.split(',').map(str::trim).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}
