//! To a shell or a supervisor, `record` behaves as the recorded program would. Windows has no signals.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::bench::{Bench, Running, eventually};

#[test]
fn an_interrupt_is_the_normal_end_of_serving() {
    let bench = Bench::new();
    for args in [&["--upstream", &bench.url()][..], &["--otlp"]] {
        assert!(Running::start(&mut bench.record(args)).end_with(Signal::INT).success(), "{args:?}");
    }
}

#[test]
fn record_dies_of_the_signal_that_the_program_died_of() {
    let bench = Bench::new();
    let output = bench.record(&["--upstream", &bench.url(), "--", "sh", "-c", "kill -TERM $$"]).output().unwrap();
    assert_eq!(output.status.signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn signals_reach_the_program() {
    let bench = Bench::new();
    let script = "trap 'exit 41' TERM; trap 'exit 42' INT; echo; while :; do sleep 0.05; done";
    let from_processes = [(Signal::TERM, 41)].into_iter().chain(cfg!(target_os = "linux").then_some((Signal::INT, 42)));
    for (signal, code) in from_processes {
        let running = Running::start(&mut bench.record(&["--upstream", &bench.url(), "--", "sh", "-c", script]));
        assert_eq!(running.end_with(signal).code(), Some(code));
    }
}

#[test]
fn a_program_that_suspends_itself_suspends_record_too() {
    let bench = Bench::new();
    let running = Running::start(&mut bench.record(&[
        "--upstream",
        &bench.url(),
        "--",
        "sh",
        "-c",
        "echo; kill -STOP $$; exit 5",
    ]));
    let pid = Some(Pid::from_child(&running.child));
    assert!(eventually(|| waitpid(pid, WaitOptions::UNTRACED | WaitOptions::NOHANG).unwrap()).1.stopped());
    assert_eq!(running.end_with(Signal::CONT).code(), Some(5));
}

#[test]
fn ctrl_c_reaches_the_program_once() {
    let bench = Bench::new();
    let terminal = portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap();
    let script =
        "n=0; trap 'n=$((n+1)); echo caught' INT; trap 'exit $n' TERM; echo ready; while :; do sleep 0.05; done";
    let mut command = portable_pty::CommandBuilder::new(env!("CARGO_BIN_EXE_sightline"));
    command.args(["record", "--upstream", &bench.url(), "--", "sh", "-c", script]);
    command.env_clear();
    command.env("HOME", bench.path(""));
    command.env("PATH", "/usr/bin:/bin");
    let mut child = terminal.slave.spawn_command(command).unwrap();
    drop(terminal.slave);
    let mut screen = BufReader::new(terminal.master.try_clone_reader().unwrap()).lines().map(Result::unwrap);
    let mut keys = terminal.master.take_writer().unwrap();
    assert!(screen.any(|line| line.contains("ready")));
    keys.write_all(b"\x03").unwrap();
    assert!(screen.any(|line| line.contains("caught")));
    kill_process(Pid::from_raw(child.process_id().unwrap().cast_signed()).unwrap(), Signal::TERM).unwrap();
    assert!(screen.any(|line| line.contains("sightline: no request")));
    assert_eq!(child.wait().unwrap().exit_code(), 1);
}
