//! `sightline record` while one long response streams through it.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{BINARY, Cost, report_growth};

const STREAM_BYTES: usize = 100_000_000;
const REQUEST: &str = r#"{"model":"m","messages":[{"role":"user","content":"Go on and on."}]}"#;
const OPENING: &str = "data: {\"type\":\"message_start\",\"message\":{\"id\":\"m\"}}\n\n";

pub fn long_streams(home: &Path) -> Result<()> {
    let delta = |text: &str| {
        let event = json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}});
        format!("event: content_block_delta\ndata: {event}\n\n")
    };
    println!("record, one response of {} MB", STREAM_BYTES / 1_000_000);
    for (name, opening, piece) in [
        ("a token an event", OPENING, delta("word")),
        ("a page an event", OPENING, delta(&"word ".repeat(800))),
        ("one line of no known API", "", "x".repeat(4000)),
    ] {
        let cost = |bytes: usize| stream(opening, &piece, bytes / piece.len(), home);
        report_growth(name, cost(STREAM_BYTES / 10)?, cost(STREAM_BYTES)?);
    }
    Ok(())
}

/// Until the response is in the capture.
fn stream(opening: &str, piece: &str, count: usize, home: &Path) -> Result<Cost> {
    let server = TcpListener::bind("127.0.0.1:0")?;
    let capture = tempfile::NamedTempFile::new_in(home)?;
    let mut command = Command::new(BINARY);
    command.args(["record", "--upstream", &format!("http://{}", server.local_addr()?), "-o"]).arg(capture.path());
    let mut proxy = command.env_clear().env("HOME", home).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut url = String::new();
    BufReader::new(proxy.stdout.take().context("no output")?).read_line(&mut url)?;

    let start = Instant::now();
    let mut client = TcpStream::connect(url.trim().trim_start_matches("http://"))?;
    write!(
        client,
        "POST /v1/messages HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{REQUEST}",
        REQUEST.len()
    )?;
    let receiving = std::thread::spawn(move || io::copy(&mut client, &mut io::sink()));
    let (upstream, _) = server.accept()?;
    // An answer that comes before the request has begun is refused.
    upstream.peek(&mut [0])?;
    let mut out = BufWriter::new(&upstream);
    write!(out, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{opening}")?;
    (0..count).try_for_each(|_| out.write_all(piece.as_bytes()))?;
    out.flush()?;
    upstream.shutdown(Shutdown::Write)?;
    let received = receiving.join().ok().context("the client crashed")??;
    ensure!(received >= (count * piece.len()) as u64, "the client got only {received} bytes");
    while !has_response(capture.path())? {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    let cost =
        Cost { seconds: start.elapsed().as_secs_f64(), megabytes: super::peak_megabytes(proxy.id()).unwrap_or(0.0) };
    proxy.kill()?;
    proxy.wait()?;
    Ok(cost)
}

fn has_response(capture: &Path) -> io::Result<bool> {
    let text = std::fs::read_to_string(capture)?;
    Ok(text.ends_with('\n') && text.contains(r#"{"type":"response""#))
}
