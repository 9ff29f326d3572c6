//! Runs the binary with an empty environment and a home of its own, so that no test sees the machine's sessions.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

/// The configuration file and the capture folder, within the home folder.
pub const CONFIG: &str =
    if cfg!(windows) { "AppData/Roaming/sightline/config.toml" } else { ".config/sightline/config.toml" };
pub const CAPTURES: &str =
    if cfg!(windows) { "AppData/Local/sightline/captures" } else { ".local/state/sightline/captures" };
/// Without these, a program on Windows can neither open a socket nor start a script.
const SYSTEM_VARIABLES: [&str; 3] = ["SystemRoot", "ComSpec", "PATHEXT"];

pub struct Scratch(tempfile::TempDir);

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A file of the project, such as `sample-sessions/pi-clean.jsonl`.
pub fn project(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A path written with `/`, as the program prints it.
pub fn native(path: &str) -> String {
    path.replace('/', std::path::MAIN_SEPARATOR_STR)
}

/// The text of a sample session.
pub fn sample_text(name: &str) -> String {
    std::fs::read_to_string(project(&format!("sample-sessions/{name}.jsonl"))).unwrap()
}

impl Scratch {
    pub fn new() -> Self {
        // The temporary folder is behind a link on macOS, and can have a short name on Windows.
        Self(tempfile::tempdir_in(dunce::canonicalize(std::env::temp_dir()).unwrap()).unwrap())
    }

    /// The home folder, which is also the working folder.
    pub fn home(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home().join(native(path));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sightline"));
        command.env_clear().env("HOME", self.home()).current_dir(self.home());
        if cfg!(windows) {
            // For one that is unset, the system would answer with the real user's folder.
            let data = self.home().join("AppData");
            command.env("USERPROFILE", self.home());
            command.env("APPDATA", data.join("Roaming")).env("LOCALAPPDATA", data.join("Local"));
            command.envs(SYSTEM_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        }
        command
    }

    pub fn run(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.command().args(arguments).output().unwrap().into()
    }

    pub fn run_with_stdin(&self, arguments: &[&str], stdin: impl AsRef<[u8]>) -> Run {
        let mut command = self.command();
        let mut child = command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The command may have ended without reading.
        _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
        child.wait_with_output().unwrap().into()
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    /// One field of every row.
    pub fn column(&self, field: &str) -> Vec<Value> {
        self.rows().iter().map(|row| row[field].clone()).collect()
    }

    pub fn rows(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
