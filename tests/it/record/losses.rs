//! What cannot be recorded is said and marked, and the recording goes on.

use serde_json::json;

use super::BODY;
use super::bench::Bench;
use crate::scratch::CAPTURES;

/// Only Linux can change the limits of another process.
#[cfg(target_os = "linux")]
mod full_disk {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    use super::super::bench::{Running, eventually};
    use super::*;

    fn limit_files(proxy: &Running, bytes: Option<u64>) {
        let maximum = getrlimit(Resource::Fsize).maximum;
        prlimit(Some(Pid::from_child(&proxy.child)), Resource::Fsize, Rlimit { current: bytes.or(maximum), maximum })
            .unwrap();
    }

    fn conversation(turns: usize) -> serde_json::Value {
        let messages: Vec<_> =
            (0..turns).map(|turn| json!({"role": "user", "content": format!("turn {turn}")})).collect();
        json!({"model": "m", "messages": messages})
    }

    #[test]
    fn recording_goes_on_after_a_failed_write_and_marks_the_gap() {
        let bench = Bench::new();
        let mut proxy = bench.serve(&bench.url());
        let send =
            |proxy: &Running, turns| bench.exchange(proxy, "/v1/messages", conversation(turns).to_string(), 200, "{}");
        // The limit falls inside a line.
        limit_files(&proxy, Some(bench.capture().len() as u64 + 10));
        send(&proxy, 1);
        proxy.says("cannot write");
        send(&proxy, 2);
        // The recorder takes requests in order, so this warning shows that it has dealt with those before.
        bench.exchange(&proxy, "/v1/messages", "not JSON", 400, "{}");
        proxy.says("it is not JSON");
        limit_files(&proxy, None);
        proxy.says("can be written again");
        send(&proxy, 3);
        eventually(|| (bench.lines("response").len() == 1).then_some(()));
        proxy.ask_to_stop();
        proxy.says("the capture is incomplete: it has 1 marked gap");

        assert_eq!(bench.bodies(), [conversation(1), conversation(3)]);
        let gap = &bench.lines("gap")[0];
        assert_eq!((&gap["requests"], &gap["responses"]), (&json!(2), &json!(1)));
        let shown = bench.home.run(["show", "capture"]).stdout;
        assert!(shown.contains("has a gap") && !shown.contains("damaged"), "{shown}");
    }

    #[test]
    fn a_write_that_never_works_again_is_told_at_the_end() {
        let bench = Bench::new();
        let mut proxy = bench.serve(&bench.url());
        limit_files(&proxy, Some(1));
        bench.exchange(&proxy, "/v1/messages", BODY, 200, "{}");
        proxy.ask_to_stop();
        proxy.says("the capture is incomplete: its end could not be written");
    }
}

#[test]
fn a_request_that_cannot_be_stored_is_a_gap_and_spoils_no_later_one() {
    let bench = Bench::new();
    let mut proxy = bench.serve(&bench.url());
    bench.exchange(&proxy, "/v1/messages\nContent-Encoding: unheard-of", BODY, 200, "{}");
    proxy.says("a request was not recorded: it cannot be decoded");
    bench.exchange(&proxy, "/v1/messages", BODY, 200, "{}");
    proxy.stop();
    assert_eq!((bench.lines("gap").len(), bench.bodies()[0].to_string()), (1, BODY.to_owned()));
}

#[test]
fn a_failed_index_write_is_said_and_tried_again() {
    let bench = Bench::new();
    let sessions = &format!("{CAPTURES}/sessions");
    bench.write(sessions, "in the way");
    let mut proxy = bench.serve(&bench.url());
    let head = "/v1/messages\nSession-Id: abc";
    bench.exchange(&proxy, head, BODY, 200, "{}");
    proxy.says("add --wire");
    std::fs::remove_file(bench.path(sessions)).unwrap();
    bench.exchange(&proxy, head, BODY, 200, "{}");
    proxy.stop();
    assert_eq!(std::fs::read_to_string(bench.path(sessions).join("abc")).unwrap().lines().count(), 1);
}

#[test]
fn a_capture_that_was_deleted_meanwhile_is_not_called_recorded() {
    let bench = Bench::new();
    let mut proxy = bench.serve(&bench.url());
    std::fs::remove_file(bench.path("capture")).unwrap();
    proxy.ask_to_stop();
    proxy.says("the capture is incomplete: cannot read");
}

#[test]
fn nothing_is_called_unsent_across_a_gap() {
    let request = |id: u32, prompt: &str| {
        let body = json!({"tools": [{"name": "send_mail"}], "messages": [{"role": "user", "content": prompt}]});
        json!({"type": "request", "id": id, "session": "s", "body": body})
    };
    let call = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "call_1", "name": "send_mail"}]});
    for (between, status, sent) in [("gap", 0, json!(null)), ("nothing", 1, json!(false))] {
        let lines = [
            json!({"type": "capture", "version": 1}),
            request(1, "Send it"),
            json!({"type": "response", "request": 1, "end": "complete", "body": call}),
            json!({"type": between}),
            request(2, "Anything else?"),
        ];
        let bench = Bench::new();
        bench.write("capture", &lines.map(|line| format!("{line}\n")).concat());
        bench.write("server.log", "ERROR tool failed tool=send_mail call_id=call_1 mailbox is full\n");
        assert_eq!(bench.home.run(["check", "capture", "--app-log", "server.log"]).code, Some(status), "{between}");
        let trace = bench.home.run(["trace", "capture", "--app-log", "server.log", "mailbox", "--json"]);
        assert_eq!(trace.column("sent"), [sent]);
    }
}
