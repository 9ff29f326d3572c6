//! Receives a program's traces and logs over OTLP/HTTP, and writes each export to a capture as a line of JSON.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;

use super::capture::{Capture, Source, now};
use super::child::{self, Exit, Interrupt};
use super::launch::Launch;
use super::server::{self, Server};
use super::{Options, Recording, Target, exchange, run_child};
use crate::source::otlp::{self, MAX_EXPORT_BYTES, Signal};
use crate::text::json::Document;

const JSON: &str = "application/json";
const PROTOBUF: &str = "application/x-protobuf";

/// Runs a program to its end. `ready` gets the capture's path before the program starts.
pub fn run(options: &Options, program: &OsString, args: &[OsString], ready: impl FnOnce(&Path)) -> Result<Recording> {
    let mut launch = Launch::new(program, args, options.warnings.clone())?;
    launch.exempt_loopback()?;
    let receiver = Receiver::start(options)?;
    launch.export_to(&receiver.url);
    ready(&receiver.target.path);
    let exit = run_child(&launch);
    let (target, failure) = receiver.stop();
    target.finish(program, exit, failure)
}

/// Receives until interrupted. `ready` gets the capture's path, and the variables for a program to use.
pub fn serve(options: &Options, ready: impl FnOnce(&Path, &[(&str, String)]) -> io::Result<()>) -> Result<Recording> {
    let interrupt = Interrupt::catch()?;
    let mut client = Launch::new("".as_ref(), &[], options.warnings.clone())?;
    let receiver = Receiver::start(options)?;
    ready(&receiver.target.path, &client.export_to(&receiver.url))?;
    interrupt.wait();
    let (target, failure) = receiver.stop();
    Ok(target.close(Exit::Code(0), failure))
}

struct Receiver {
    url: String,
    target: Target,
    capture: Arc<Mutex<Capture>>,
    server: Server,
}

impl Receiver {
    fn start(options: &Options) -> Result<Self> {
        let target = Target::new(options, Some("otlp"))?;
        let listener = server::bind(options.port)?;
        let url = format!("http://{}", listener.local_addr()?);
        child::survive_file_size_limit()?;
        let mut capture = Capture::new(target.path.clone(), Source::Otlp, Some("otel"), &[], options.warnings.clone());
        capture.write()?;
        let capture = Arc::new(Mutex::new(capture));
        let shared = Arc::clone(&capture);
        let server = Server::start(listener, options.warnings.clone(), move |socket| connect(socket, shared.clone()))?;
        Ok(Self { url, target, capture, server })
    }

    /// Also returns why the capture ends early, if it does.
    fn stop(self) -> (Target, Option<anyhow::Error>) {
        self.server.stop();
        (self.target, self.capture.lock().retry().map(|cause| anyhow!("its end could not be written: {cause}")))
    }
}

async fn connect(socket: TcpStream, capture: Arc<Mutex<Capture>>) {
    let service = service_fn(|request| async { Ok::<_, Infallible>(answer(request, &capture).await) });
    match http1::Builder::new().serve_connection(TokioIo::new(socket), service).await {
        Err(error) if error.is_parse_version_h2() => {
            capture
                .lock()
                .warnings
                .say("the program exports over gRPC, which is not received; use its OTLP/HTTP exporter");
        }
        Err(error) => log::debug!("a connection failed: {error}"),
        Ok(()) => {}
    }
}

/// Why an export was not taken.
struct Refusal(StatusCode, String);

async fn answer(request: Request<Incoming>, capture: &Mutex<Capture>) -> Response<Full<Bytes>> {
    let Some(media_type) = media_type(request.headers()) else {
        let reason = format!("the Content-Type must be {PROTOBUF} or {JSON}");
        return refuse(Refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, reason));
    };
    let signal = match (request.method(), request.uri().path()) {
        _ if !server::is_addressed_locally(request.headers()) => {
            return refuse(Refusal(StatusCode::MISDIRECTED_REQUEST, "address this as 127.0.0.1 or localhost".into()));
        }
        (&Method::POST, "/v1/traces") => Some(Signal::Traces),
        (&Method::POST, "/v1/logs") => Some(Signal::Logs),
        // These follow the same variable, and a refusal would fill the program's log.
        (&Method::POST, "/v1/metrics") => None,
        _ => return refuse(Refusal(StatusCode::NOT_FOUND, "post to /v1/traces or /v1/logs".into())),
    };
    let body = read_body(request).await;
    match signal.map(|signal| line(&body?, media_type, signal)) {
        Some(Ok(Some(line))) => capture.lock().event(now(), &line),
        Some(Err(refusal)) => {
            capture.lock().skip_export(now(), &refusal.1);
            return refuse(refusal);
        }
        Some(Ok(None)) | None => {}
    }
    // An empty message says that all was accepted.
    let mut response = Response::new(Full::from(if media_type == JSON { "{}" } else { "" }));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

/// A web page cannot send either of these to another origin without asking first.
fn media_type(headers: &HeaderMap) -> Option<&'static str> {
    let named = headers.get(CONTENT_TYPE)?.to_str().ok()?.split(';').next()?.trim();
    [JSON, PROTOBUF].into_iter().find(|known| known.eq_ignore_ascii_case(named))
}

async fn read_body(request: Request<Incoming>) -> Result<Vec<u8>, Refusal> {
    let too_large =
        || Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("it is larger than {} MiB", MAX_EXPORT_BYTES >> 20));
    let codings = exchange::content_encoding(request.headers());
    let packed = match Limited::new(request.into_body(), MAX_EXPORT_BYTES).collect().await {
        Ok(body) => body.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => return Err(too_large()),
        Err(error) => return Err(malformed(error)),
    };
    let mut body = Vec::new();
    let decoder = exchange::decoder(&packed[..], &codings).map_err(malformed)?;
    decoder.take(MAX_EXPORT_BYTES as u64 + 1).read_to_end(&mut body).map_err(malformed)?;
    if body.len() > MAX_EXPORT_BYTES { Err(too_large()) } else { Ok(body) }
}

/// `None` for an export with nothing in it. Only the signal's own list is kept, so no body can pass for another line.
fn line(body: &[u8], media_type: &str, signal: Signal) -> Result<Option<Vec<u8>>, Refusal> {
    let json = if media_type == JSON { body.to_vec() } else { otlp::to_json(body, signal).map_err(malformed)? };
    let export = Document::parse(json).filter(|export| export.root().is_object());
    let export = export.ok_or_else(|| malformed("it is not a JSON object"))?;
    let key = match signal {
        Signal::Traces => "resourceSpans",
        Signal::Logs => "resourceLogs",
    };
    let resources = export.root().get(key);
    if export.root().members().all(|(_, member)| member.is_empty()) {
        return Ok(None);
    }
    if !resources.is_array() {
        return Err(malformed(format!("it has no list {key}")));
    }
    // Outside a string a line break means nothing, and inside one it is not valid.
    let flat = resources.raw().iter().map(|&byte| if byte.is_ascii_control() { b' ' } else { byte });
    Ok(Some(format!("{{\"{key}\":").bytes().chain(flat).chain(*b"}").collect()))
}

fn malformed(cause: impl std::fmt::Display) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, format!("it cannot be decoded: {cause}"))
}

fn refuse(Refusal(status, reason): Refusal) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::from(format!("sightline record: {reason}\n")));
    *response.status_mut() = status;
    response
}
