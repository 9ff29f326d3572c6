//! Times the inspector in a pseudo-terminal.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

const ROWS: NonZeroU16 = NonZeroU16::new(50).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(160).unwrap();

pub struct Inspector {
    parser: vt100::Parser,
    output: Receiver<Vec<u8>>,
    input: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    _terminal: Box<dyn MasterPty + Send>,
}

impl Inspector {
    pub fn open(log: &Path, home: &Path) -> Result<Self> {
        let pair =
            native_pty_system().openpty(PtySize { rows: ROWS.get(), cols: COLUMNS.get(), ..PtySize::default() })?;
        let mut command = CommandBuilder::new(super::BINARY);
        command.arg(log);
        command.env_clear();
        command.env("HOME", home);
        let child = pair.slave.spawn_command(command)?;
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader()?, channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                _ = sender.send(buffer[..count].to_vec());
            }
        });
        Ok(Self {
            parser: vt100::Parser::new(ROWS, COLUMNS, 0),
            output,
            input: pair.master.take_writer()?,
            child,
            _terminal: pair.master,
        })
    }

    pub fn wait_for(&mut self, text: &str) -> Result<()> {
        while !self.parser.screen().contents().contains(text) {
            let bytes = self.output.recv_timeout(Duration::from_secs(60));
            self.parser
                .process(&bytes.with_context(|| format!("never saw {text} on\n{}", self.parser.screen().contents()))?);
        }
        Ok(())
    }

    /// Waits until nothing has been drawn for a while.
    pub fn settle(&mut self, quiet: Duration) {
        while let Ok(bytes) = self.output.recv_timeout(quiet) {
            self.parser.process(&bytes);
        }
    }

    /// The time from these keys until the text is drawn.
    pub fn press(&mut self, keys: &str, text: &str) -> Result<Duration> {
        Ok(self.press_for(keys, [text])?[0])
    }

    /// The same, for texts that are drawn one after the other.
    pub fn press_for<const N: usize>(&mut self, keys: &str, texts: [&str; N]) -> Result<[Duration; N]> {
        self.settle(Duration::from_millis(100));
        let start = Instant::now();
        self.input.write_all(keys.as_bytes())?;
        let mut times = [Duration::ZERO; N];
        for (time, text) in times.iter_mut().zip(texts) {
            self.wait_for(text)?;
            *time = start.elapsed();
        }
        Ok(times)
    }
}

impl Drop for Inspector {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
