//! `cargo bench --bench idle [-- BINARY]`: the share of a core that the screens take while nobody presses a key.
//!
//! The home folder holds 5,000 sessions, 30 of which have 1 MB and gain a turn every second. It needs Linux's `/proc`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use serde_json::{Value, json};

const SESSIONS: usize = 5000;
const PROJECTS: usize = 100;
const LIVE: usize = 30;
/// A turn has about 5 kB.
const TURNS_OF_OLD: usize = 4;
const TURNS_OF_LIVE: usize = 200;
const WARM_UP_SECONDS: u32 = 20;
const MEASURED_SECONDS: u32 = 120;
/// What `/proc` counts time in.
const TICKS_PER_SECOND: f64 = 100.0;

fn main() -> Result<()> {
    if !cfg!(target_os = "linux") {
        println!("idle: skipped, since it reads /proc");
        return Ok(());
    }
    let named = std::env::args_os().skip(1).map(PathBuf::from).find(|path| path.is_file());
    let binary = named.unwrap_or_else(|| env!("CARGO_BIN_EXE_sightline").into()).canonicalize()?;
    let folder = tempfile::tempdir()?;
    let home = folder.path();
    for number in LIVE..SESSIONS {
        let log = Log::create(home, number, TURNS_OF_OLD)?;
        log.file.set_modified(SystemTime::now() - Duration::from_secs(600 * number as u64))?;
    }
    let quiet = Log::create(home, SESSIONS, TURNS_OF_LIVE)?;
    let mut live = (0..LIVE).map(|number| Log::create(home, number, TURNS_OF_LIVE)).collect::<io::Result<Vec<_>>>()?;

    let mut screens = [
        ("the picker", Screen::start(&binary, None, home)?),
        ("--latest, waiting", Screen::start(&binary, Some("--latest".as_ref()), home)?),
        ("the inspector on a quiet log", Screen::start(&binary, Some(&quiet.path), home)?),
        ("the inspector on a growing log", Screen::start(&binary, Some(&live[1].path), home)?),
    ];
    grow(&mut live, WARM_UP_SECONDS)?;
    let start = Instant::now();
    let before = screens.iter_mut().map(|(_, screen)| screen.cpu_seconds()).collect::<Result<Vec<_>>>()?;
    grow(&mut live, MEASURED_SECONDS)?;
    println!("{LIVE} growing sessions among {SESSIONS}, share of one core over {MEASURED_SECONDS} s");
    for ((name, screen), before) in screens.iter_mut().zip(before) {
        let share = (screen.cpu_seconds()? - before) / start.elapsed().as_secs_f64();
        println!("  {name:34}{:9.1} %", share * 100.0);
    }
    Ok(())
}

fn grow(logs: &mut [Log], seconds: u32) -> io::Result<()> {
    let pause = Duration::from_secs(1) / logs.len() as u32;
    for _ in 0..seconds {
        for log in &mut *logs {
            log.turn()?;
            std::thread::sleep(pause);
        }
    }
    Ok(())
}

/// A pi log.
struct Log {
    path: PathBuf,
    file: File,
    records: usize,
}

impl Log {
    fn create(home: &Path, number: usize, turns: usize) -> io::Result<Self> {
        let project = number % PROJECTS;
        let folder = home.join(format!(".pi/agent/sessions/--code-project{project}--"));
        fs::create_dir_all(&folder)?;
        let id = format!("{number:08x}-0000-4000-8000-000000000000");
        let path = folder.join(format!("2026-03-09T09-12-04-000Z_{id}.jsonl"));
        let mut log = Self { file: File::create(&path)?, path, records: 0 };
        let header = json!({"type": "session", "version": 3, "id": id, "cwd": format!("/code/project{project}")});
        log.file.write_all(format!("{header}\n").as_bytes())?;
        (0..turns).try_for_each(|_| log.turn())?;
        Ok(log)
    }

    fn turn(&mut self) -> io::Result<()> {
        let id = format!("call_{}", self.records);
        let call =
            json!({"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": "grep -rn round src"}});
        let listing = "src/cart/total.ts:12:  const rounded = Math.round(cents / 100);\n".repeat(64);
        let text = |text: &str| json!([{"type": "text", "text": text}]);
        let messages = [
            json!({"role": "user", "content": "The cart total is off by a cent. Where is it rounded?"}),
            json!({"role": "assistant", "content": [call]}),
            json!({"role": "toolResult", "toolCallId": id, "content": text(&listing), "isError": false}),
            json!({"role": "assistant", "content": text("In `total.ts`, before the discount is subtracted.")}),
        ];
        let lines: String = messages.into_iter().map(|message| self.line(message)).collect();
        self.file.write_all(lines.as_bytes())
    }

    fn line(&mut self, message: Value) -> String {
        let id = |number: usize| format!("{number:08x}");
        let parent = self.records.checked_sub(1).map(id);
        let record = json!({"type": "message", "id": id(self.records), "parentId": parent, "message": message});
        self.records += 1;
        format!("{record}\n")
    }
}

/// The binary in a pseudo-terminal whose output is thrown away.
struct Screen {
    child: Box<dyn Child + Send + Sync>,
    _terminal: Box<dyn MasterPty + Send>,
}

impl Screen {
    fn start(binary: &Path, argument: Option<&Path>, home: &Path) -> Result<Self> {
        let pair = native_pty_system().openpty(PtySize { rows: 50, cols: 160, ..PtySize::default() })?;
        let mut command = CommandBuilder::new(binary);
        command.args(argument);
        command.cwd(home);
        command.env_clear();
        command.env("HOME", home);
        command.env("TERM", "xterm-256color");
        let child = pair.slave.spawn_command(command)?;
        let mut output = pair.master.try_clone_reader()?;
        std::thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        Ok(Self { child, _terminal: pair.master })
    }

    /// User and system time of all its threads.
    fn cpu_seconds(&mut self) -> Result<f64> {
        ensure!(self.child.try_wait()?.is_none(), "the program has ended");
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.process_id().context("no process id")?))?;
        let (_, after_name) = stat.rsplit_once(") ").context("no name in /proc")?;
        let ticks = after_name.split(' ').skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
        Ok(ticks / TICKS_PER_SECOND)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
