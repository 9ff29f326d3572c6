//! Both ends of a recorded connection, played by hand so that a test decides when each byte is sent.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::scratch::Scratch;

const TIMEOUT: Duration = Duration::from_secs(60);

/// A scratch home and a server that the test answers for by hand.
pub struct Bench {
    pub home: Scratch,
    pub server: TcpListener,
}

impl Bench {
    pub fn new() -> Self {
        Self { home: Scratch::new(), server: TcpListener::bind("127.0.0.1:0").unwrap() }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.local_addr().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.home().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        self.home.write(name, text);
    }

    /// Installs a program, and returns the command that starts it. On Windows it is a batch file that is found on PATH
    /// by its bare name, as what npm installs is.
    pub fn script(&self, name: &str, shell: &str, batch: &str) -> String {
        if cfg!(windows) {
            self.write(&format!("bin/{name}.cmd"), &format!("@echo off\n{batch}\n").replace('\n', "\r\n"));
            return name.to_owned();
        }
        // Another process copies it, since a file that a parallel test's child has inherited open for writing cannot
        // be run.
        self.write("script", &format!("#!/bin/sh\n{shell}"));
        assert!(Command::new("install").args([self.path("script"), self.path(name)]).status().unwrap().success());
        format!("./{name}")
    }

    /// Installs a program that tells its version, or prints `words` and waits for the end of its input. The words are
    /// `$VARIABLE`, `$1` or `$*`.
    pub fn stand_in(&self, name: &str, version: &str, words: &str) -> String {
        let shell = format!("[ \"$1\" = --version ] && exec echo {version}\necho {words}; read x; exit 0");
        let words = batch_words(words);
        let batch = format!("if [%1]==[--version] (echo.{version}& exit /b 0)\necho.{words}\nset /p x=\nexit /b 0");
        self.script(name, &shell, &batch)
    }

    pub fn record(&self, args: &[&str]) -> Command {
        let mut command = self.home.command();
        let path = if cfg!(windows) { self.path("bin") } else { "/usr/bin:/bin".into() };
        command.arg("record").args(args).env("PATH", path).env("SIGHTLINE_SYSTEM_ROOT", self.home.home());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Records a [stand-in](Self::stand_in) for a harness.
    pub fn record_fake(&self, harness: &str, version: &str, words: &str, args: &[&str]) -> Command {
        self.record(&[&["-o", "capture", "--", &self.stand_in(harness, version, words)], args].concat())
    }

    /// A proxy that serves until it is asked to stop. Windows has no signal for that, so there it serves a stand-in.
    pub fn proxy(&self, args: &[&str]) -> Running {
        let mut command = self.record(args);
        if cfg!(windows) {
            command.args(["--", &self.stand_in("client", "", "$SIGHTLINE_PROXY_URL")]);
        }
        Running::start(&mut command)
    }

    pub fn serve(&self, upstream: &str) -> Running {
        self.proxy(&["-o", "capture", "--upstream", upstream])
    }

    pub fn accept(&self) -> Peer {
        self.server.set_nonblocking(true).unwrap();
        Peer::new(eventually(|| self.server.accept().ok()).0)
    }

    /// One whole exchange. Returns the request's head and body as the server got them.
    pub fn exchange(
        &self,
        proxy: &Running,
        head: &str,
        body: impl AsRef<[u8]>,
        status: u16,
        answer: &str,
    ) -> (String, Vec<u8>) {
        let mut client = proxy.post(head, body);
        let mut server = self.accept();
        let received = server.message();
        server.send(format!(
            "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{answer}",
            answer.len()
        ));
        let (head, body) = client.message();
        assert!(head.starts_with(&format!("HTTP/1.1 {status} ")), "{head}");
        assert_eq!(body, answer.as_bytes());
        received
    }

    pub fn capture(&self) -> String {
        fs::read_to_string(self.path("capture")).unwrap()
    }

    pub fn lines(&self, kind: &str) -> Vec<Value> {
        self.capture()
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|line| line["type"] == kind)
            .collect()
    }

    /// Every request's body, rebuilt as `docs/captures.md` says.
    pub fn bodies(&self) -> Vec<Value> {
        let parts = self.lines("part");
        let number = |value: &Value| value.as_u64().unwrap_or(0) as usize;
        let part = |id: &Value| parts[number(id) - 1]["value"].clone();
        let members = |value: &Value| value.as_object().cloned().unwrap_or_default();
        let elements = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let mut bodies = Vec::<Value>::new();
        for request in self.lines("request") {
            let mut body = request["body"].clone();
            for (pointer, id) in members(&request["parts"]) {
                *body.pointer_mut(&pointer).unwrap() = part(&id);
            }
            for (pointer, list) in members(&request["lists"]) {
                let base = list.get("base").map(|base| elements(bodies[number(base) - 1].pointer(&pointer).unwrap()));
                let base = base.unwrap_or_default();
                let mut values = base[..number(&list["keep"])].to_vec();
                for entry in elements(&list["add"]) {
                    match entry.as_array() {
                        Some(run) => values.extend_from_slice(&base[number(&run[0])..][..number(&run[1])]),
                        None => values.push(part(&entry)),
                    }
                }
                *body.pointer_mut(&pointer).unwrap() = values.into();
            }
            bodies.push(body);
        }
        bodies
    }
}

/// A shell's words, as a batch file has them.
pub fn batch_words(words: &str) -> String {
    let word = |word: &str| match word.strip_prefix('$') {
        Some("*") => "%*".to_owned(),
        Some(number) if number.parse::<u8>().is_ok() => format!("%~{number}"),
        Some(variable) => format!("%{variable}%"),
        None => word.to_owned(),
    };
    words.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// On Windows a file takes the permissions of its folder.
#[cfg(unix)]
pub fn assert_private(path: &std::path::Path) {
    use std::os::unix::fs::PermissionsExt;
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
}

/// A `record` process whose first line of output has arrived: for a proxy, its URL.
pub struct Running {
    pub child: Child,
    pub line: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut running = Self { child: command.spawn().unwrap(), line: String::new() };
        BufReader::new(running.child.stdout.as_mut().unwrap()).read_line(&mut running.line).unwrap();
        running.line = running.line.replace("\r\n", "\n");
        running
    }

    pub fn connect(&self) -> Peer {
        let address = self.line.split_once("http://").unwrap().1.split(['/', '"', '\'', '\n']).next().unwrap();
        Peer::new(TcpStream::connect(address).unwrap())
    }

    /// `head` is a path, then any headers on lines of their own.
    pub fn post(&self, head: &str, body: impl AsRef<[u8]>) -> Peer {
        let (path, headers) = head
            .split_once('\n')
            .map_or((head, String::new()), |(path, rest)| (path, rest.replace('\n', "\r\n") + "\r\n"));
        let mut client = self.connect();
        client.send(format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers}Content-Length: {}\r\n\r\n",
            body.as_ref().len()
        ));
        client.send(body);
        client
    }

    pub fn ask_to_stop(&mut self) {
        #[cfg(unix)]
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        #[cfg(windows)]
        drop(self.child.stdin.take());
    }

    /// Waits for a line of stderr.
    pub fn says(&mut self, phrase: &str) {
        let stderr = BufReader::with_capacity(1, self.child.stderr.as_mut().unwrap());
        assert!(stderr.lines().any(|line| line.unwrap().contains(phrase)), "it never said {phrase:?}");
    }

    pub fn stop(mut self) -> ExitStatus {
        self.ask_to_stop();
        eventually(|| self.child.try_wait().unwrap())
    }

    pub fn kill(mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    #[cfg(unix)]
    pub fn end_with(mut self, signal: Signal) -> ExitStatus {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        eventually(|| self.child.try_wait().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// One end of a connection.
pub struct Peer<S = TcpStream>(pub S);

impl Peer {
    pub fn new(socket: TcpStream) -> Self {
        socket.set_nonblocking(false).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        Self(socket)
    }
}

impl<S: Read + Write> Peer<S> {
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.write_all(bytes.as_ref()).unwrap();
    }

    pub fn until(&mut self, end: &str) -> String {
        let mut read = Vec::new();
        while !read.ends_with(end.as_bytes()) {
            let mut byte = [0];
            self.0.read_exact(&mut byte).unwrap();
            read.extend(byte);
        }
        String::from_utf8(read).unwrap()
    }

    pub fn message(&mut self) -> (String, Vec<u8>) {
        let head = self.until("\r\n\r\n");
        let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        self.0.read_exact(&mut body).unwrap();
        (head, body)
    }

    pub fn rest(&mut self) -> String {
        let mut rest = String::new();
        self.0.read_to_string(&mut rest).unwrap();
        rest
    }
}

pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting");
        std::thread::sleep(Duration::from_millis(2));
    }
}
