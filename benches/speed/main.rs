//! `cargo bench --bench speed [-- MEGABYTES [traces]]`: times the real binary on logs made here, beside `jq` if that is installed.

mod logs;
mod proxy;
mod screen;
mod traces;

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use logs::{Harness, LAST_REPLY, Writer};
use screen::Inspector;

const BINARY: &str = env!("CARGO_BIN_EXE_sightline");

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Cost {
    seconds: f64,
    /// Peak resident memory; 0 where there is no `/proc`.
    megabytes: f64,
}

fn main() -> Result<()> {
    let megabytes: u64 = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(400);
    let folder = tempfile::tempdir()?;
    let home = folder.path();
    let log = folder.path().join("log.jsonl");
    traces(&log, megabytes, home)?;
    if std::env::args().any(|argument| argument == "traces") {
        return Ok(());
    }
    for (name, harness) in [("pi", Harness::Pi), ("Claude Code", Harness::ClaudeCode)] {
        println!("{name}, {megabytes} MB");
        let mut writer = Writer::create(&log, harness)?;
        writer.work(megabytes * 1_000_000)?;
        writer.finish()?;
        if let Ok(cost) = run("jq", &["-c".as_ref(), ".type".as_ref(), log.as_ref()], home) {
            report("jq -c .type", cost);
        }
        report("check", median(&["check".as_ref(), log.as_ref()], home)?);
        report("trace", median(&["trace".as_ref(), log.as_ref(), LAST_REPLY.as_ref()], home)?);
        inspector(&log, &mut writer, home)?;
        growth(harness, &log, home)?;
    }
    hook(&log, home)?;
    agents(home)?;
    wire(&log, home)?;
    proxy::long_streams(home)
}

fn inspector(log: &Path, writer: &mut Writer, home: &Path) -> Result<()> {
    let millis = |what: &str, time: Duration| println!("  {what:34}{:9.1} ms", time.as_secs_f64() * 1e3);
    let start = Instant::now();
    let mut inspector = Inspector::open(log, home)?;
    inspector.wait_for("? help")?;
    millis("first frame", start.elapsed());
    inspector.wait_for(LAST_REPLY)?;
    millis("newest reply painted", start.elapsed());
    inspector.wait_for("tokens now")?;
    millis("overview complete", start.elapsed());
    inspector.settle(Duration::from_secs(3));
    for (name, key, title, content) in [
        ("requests", "1", "╭ Requests", "cached"),
        ("failures", "3", "╭ Failures", "╭ Failures"),
        ("sources", "c", "╭ Sources", "in total"),
        ("turns", "9", "╭ Turns", "last reply"),
        ("diff", "D", "╭ Diff", "against"),
        ("tools", "t", "╭ Tools", "held back"),
        ("filters", "F", "╭ Show only", "all rows"),
    ] {
        let [drawn, done] = inspector.press_for(key, [title, content])?;
        println!("  {name:34}{:9.1} ms, complete in {:.1} ms", drawn.as_secs_f64() * 1e3, done.as_secs_f64() * 1e3);
        inspector.press("q", "╭ Overview")?;
    }
    millis("the split pane", inspector.press("o", "╭ You saw")?);
    millis("a filter (differences)", inspector.press("d", "differences only")?);
    inspector.press("d", LAST_REPLY)?;
    inspector.settle(Duration::from_secs(1));
    let start = Instant::now();
    writer.prompt("OneMoreThing")?;
    writer.flush()?;
    inspector.wait_for("OneMoreThing")?;
    millis("an appended line", start.elapsed());
    let last = writer.requests;
    millis("a key (previous request)", inspector.press("[", &format!("request {}/", last - 1))?);
    millis(
        "a jump to the middle request",
        inspector.press(&format!(":{}\r", last / 2), &format!("request {}/", last / 2))?,
    );
    Ok(())
}

/// Awkward shapes at two sizes. Linear work takes at most ten times as long for ten times the size.
fn growth(harness: Harness, log: &Path, home: &Path) -> Result<()> {
    type Shape = fn(&mut Writer, usize) -> std::io::Result<()>;
    const TEST: (&str, &str, &str) = ("Bash", "npm test", "Tests: 42 passed, 42 total");
    let shapes: [(&str, usize, Shape); 6] = [
        ("requests in one chain", 100_000, |out, count| (0..count).try_for_each(|_| out.turn())),
        ("turns by two writers", 80_000, two_writers),
        ("rewinds", 80_000, rewinds),
        ("calls in one turn", 10_000, |out, count| (0..count).try_for_each(|_| out.calls(&[TEST]))),
        ("calls in one reply", 10_000, |out, count| out.calls(&vec![TEST; count])),
        ("bytes in one line", 50_000_000, |out, count| {
            out.calls(&[("Bash", "./export.sh", &"a row of it\n".repeat(count / 13))])
        }),
    ];
    for (name, size, shape) in shapes {
        let cost = |size| -> Result<Cost> {
            let mut writer = Writer::create(log, harness)?;
            writer.prompt("Begin.")?;
            shape(&mut writer, size)?;
            writer.finish()?;
            median(&["check".as_ref(), log.as_ref(), "--all".as_ref()], home)
        };
        report_growth(&format!("{size} {name}"), cost(size / 10)?, cost(size)?);
    }
    Ok(())
}

fn two_writers(out: &mut Writer, turns: usize) -> std::io::Result<()> {
    let mut other = out.leaf;
    for _ in 0..turns {
        out.turn()?;
        std::mem::swap(&mut out.leaf, &mut other);
    }
    Ok(())
}

fn rewinds(out: &mut Writer, count: usize) -> std::io::Result<()> {
    for _ in 0..count {
        out.turn()?;
        let kept = out.leaf;
        out.turn()?;
        out.leaf = kept;
    }
    Ok(())
}

fn hook(log: &Path, home: &Path) -> Result<()> {
    let mut writer = Writer::create(log, Harness::ClaudeCode)?;
    writer.work(10_000_000)?;
    writer.finish()?;
    let event = home.join("stop.json");
    std::fs::write(&event, json!({"transcript_path": log, "last_assistant_message": LAST_REPLY}).to_string())?;
    let once = |_| -> Result<Duration> {
        let mut command = Command::new(BINARY);
        command.arg("hook").env_clear().env("HOME", home).stdin(File::open(&event)?);
        let start = Instant::now();
        let output = command.output()?;
        ensure!(output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(start.elapsed())
    };
    let mut times = (0..3).map(once).collect::<Result<Vec<_>>>()?;
    times.sort();
    println!("  {:34}{:9.1} ms", "the Stop hook on 10 MB", times[1].as_secs_f64() * 1e3);
    Ok(())
}

fn agents(home: &Path) -> Result<()> {
    const COUNT: usize = 8000;
    let cost = |count| -> Result<Cost> {
        let log = home.join(format!("agents-{count}.jsonl"));
        logs::with_agents(&log, count)?;
        median(&["check".as_ref(), log.as_ref()], home)
    };
    report_growth(&format!("{COUNT} sub-agents"), cost(COUNT / 10)?, cost(COUNT)?);
    Ok(())
}

fn traces(log: &Path, megabytes: u64, home: &Path) -> Result<()> {
    println!("OpenTelemetry traces, {megabytes} MB");
    for (name, turns) in [("check, conversations of 6 turns", 6), ("check, conversations of 60 turns", 60)] {
        let cost = |bytes| -> Result<Cost> {
            traces::write(log, bytes, turns)?;
            median(&["check".as_ref(), log.as_ref()], home)
        };
        report_growth(name, cost(megabytes * 100_000)?, cost(megabytes * 1_000_000)?);
    }
    Ok(())
}

fn wire(log: &Path, home: &Path) -> Result<()> {
    let wire = home.join("wire.jsonl");
    println!("pi with --wire");
    for (name, has_hook) in [("2000 requests", false), ("with the first message changing", true)] {
        let cost = |requests| -> Result<Cost> {
            logs::with_wire(log, &wire, requests, has_hook)?;
            median(&["check".as_ref(), log.as_ref(), "--wire".as_ref(), wire.as_ref()], home)
        };
        // Whole bodies grow with the square of the requests, so these two differ ten times in size.
        report_growth(name, cost(632)?, cost(2000)?);
    }
    Ok(())
}

fn report(what: &str, cost: Cost) {
    println!("  {what:34}{:9.1} ms{:7.0} MB", cost.seconds * 1e3, cost.megabytes);
}

fn report_growth(what: &str, tenth: Cost, cost: Cost) {
    let times = cost.seconds / tenth.seconds;
    let memory = cost.megabytes / tenth.megabytes;
    println!(
        "  {what:34}{:9.1} ms{:7.0} MB   a tenth's time ×{times:.1}, memory ×{memory:.1}",
        cost.seconds * 1e3,
        cost.megabytes
    );
}

fn median(arguments: &[&OsStr], home: &Path) -> Result<Cost> {
    let mut costs = [run(BINARY, arguments, home)?, run(BINARY, arguments, home)?, run(BINARY, arguments, home)?];
    costs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
    Ok(costs[1])
}

fn run(program: &str, arguments: &[&OsStr], home: &Path) -> Result<Cost> {
    let start = Instant::now();
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH")).env("HOME", home);
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let mut megabytes = 0.0;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        megabytes = peak_megabytes(child.id()).unwrap_or(megabytes);
        std::thread::sleep(Duration::from_millis(2));
    };
    ensure!(matches!(status.code(), Some(0 | 1)), "{program} {arguments:?}: {status}");
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), megabytes })
}

fn peak_megabytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next())?;
    Some(kilobytes.parse::<f64>().ok()? / 1e3)
}
