//! Runs a shell script in a pseudo-terminal, and waits on what an emulated screen shows.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use vt100::{MouseProtocolMode, Parser, Screen};

use crate::scratch::Scratch;

const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Pty {
    /// Every byte that the terminal has received.
    pub received: Vec<u8>,
    parser: Parser,
    output: Receiver<Vec<u8>>,
    input: Box<dyn Write + Send>,
    master: Box<dyn MasterPty + Send>,
    shell: Box<dyn Child + Send + Sync>,
    /// The terminal's settings before anything ran.
    settings: String,
}

impl Pty {
    /// In the script, `$SIGHTLINE` is the binary. When it ends, the shell prints `exit=STATUS.` and waits.
    pub fn start(scratch: &Scratch, script: &str, columns: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
        let settings = settings(&*pair.master);
        let mut command = CommandBuilder::new("/bin/sh");
        command.args(["-c", &format!("{script}; echo exit=$?.; read _")]);
        command.cwd(scratch.home());
        command.env_clear();
        command.env("HOME", scratch.home());
        command.env("SIGHTLINE", env!("CARGO_BIN_EXE_sightline"));
        for (name, value) in [("TERM", "xterm-256color"), ("LANG", "C.UTF-8"), ("PATH", "/usr/bin:/bin")] {
            command.env(name, value);
        }
        let shell = pair.slave.spawn_command(command).unwrap();
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                _ = sender.send(buffer[..count].to_vec());
            }
        });
        let parser = Parser::new(NonZeroU16::new(rows).unwrap(), NonZeroU16::new(columns).unwrap(), 0);
        let input = pair.master.take_writer().unwrap();
        Self { received: Vec::new(), parser, output, input, master: pair.master, shell, settings }
    }

    pub fn screen(&self) -> &Screen {
        self.parser.screen()
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.input.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.parser.set_size(NonZeroU16::new(rows).unwrap(), NonZeroU16::new(columns).unwrap());
        self.master.resize(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
    }

    pub fn wait(&mut self, what: &str, condition: impl Fn(&Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + TIMEOUT;
        while !condition(self) {
            let bytes = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let bytes = bytes.unwrap_or_else(|_| panic!("never saw {what} on\n{}", self.screen().contents()));
            self.parser.process(&bytes);
            self.received.extend(bytes);
        }
        self
    }

    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait(text, |pty| pty.screen().contents().contains(text))
    }

    pub fn has_received(&self, bytes: &str) -> bool {
        memchr::memmem::find(&self.received, bytes.as_bytes()).is_some()
    }

    /// Asserts that the terminal is as a shell expects it.
    pub fn assert_restored(&self) {
        let screen = self.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), MouseProtocolMode::None);
        assert_eq!(settings(&*self.master), self.settings);
    }
}

/// Less `PENDIN`, which is no setting: macOS raises it whenever a terminal leaves raw mode.
fn settings(terminal: &dyn MasterPty) -> String {
    let termios = terminal.get_termios().unwrap();
    let local: Vec<_> = termios.local_flags.iter_names().filter(|(name, _)| *name != "PENDIN").collect();
    format!("{:?}", (termios.input_flags, termios.output_flags, termios.control_flags, local, termios.control_chars))
}

impl Drop for Pty {
    fn drop(&mut self) {
        _ = self.shell.kill();
        _ = self.shell.wait();
    }
}
