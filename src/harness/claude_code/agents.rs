//! Finds the logs of sub-agents: under `<session>/subagents` from 2.1 on, and beside the session's log before that.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::conversation::Conversation;
use super::transcript::Transcript;
use super::view::View;
use crate::debug_log::optional;
use crate::harness::Related;
use crate::harness::feed::entries_in;
use crate::session::Builder;
use crate::source::contained;
use crate::text::json::{Document, Json};

/// A workflow's sub-agents are two folders further down.
const MAX_DEPTH: usize = 4;
const MAX_LINE: u64 = 1 << 20;
/// Side requests, which some versions log as if they were sub-agents.
const SIDE_REQUESTS: [&str; 2] = ["acompact-", "aprompt_suggestion-"];

/// The id in the name of a sub-agent's log.
pub fn id_of(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_prefix("agent-")?.strip_suffix(".jsonl")
}

/// The folder named after the session that a log belongs to.
pub fn session_folder(log: &Path) -> PathBuf {
    let nested = log.ancestors().take(MAX_DEPTH + 1).find(|folder| folder.ends_with("subagents"));
    nested
        .filter(|_| id_of(log).is_some())
        .and_then(Path::parent)
        .map_or_else(|| log.with_extension(""), Path::to_owned)
}

pub fn is_before_2_1(version: &str) -> bool {
    ["0.", "1.", "2.0."].iter().any(|start| version.starts_with(start))
}

/// What the file beside a sub-agent's log says about it.
#[derive(Default)]
pub struct Meta {
    pub title: Option<String>,
    pub view: Option<View>,
    call_id: String,
}

impl Meta {
    pub fn beside(log: &Path) -> Self {
        let path = log.parent().and_then(|folder| contained(folder, &log.with_extension("meta.json")));
        let document = path.and_then(|path| optional(&path, std::fs::read(&path))).and_then(Document::parse);
        let meta = document.as_ref().map_or(Json::ABSENT, Document::root);
        let title = meta.get("description").or(meta.get("agentType"));
        let view = match meta.get("requestShape").word() {
            "foreground" => Some(View::Foreground),
            "background" => Some(View::Background),
            _ => None,
        };
        Self { title: title.exists().then(|| title.text().into()), view, call_id: meta.get("toolUseId").text().into() }
    }
}

/// A log's first record. `None` while that is still being written.
struct Opening(Option<Document>);

impl Opening {
    fn of(log: &Path) -> Option<Self> {
        let mut line = Vec::new();
        let read = File::open(log).and_then(|file| BufReader::new(file.take(MAX_LINE)).read_until(b'\n', &mut line));
        if read.is_err() {
            // It counts as found, so that opening it as a log reports the error.
            return Some(Self(None));
        }
        let is_whole = line.ends_with(b"\n") || line.len() as u64 == MAX_LINE;
        let record = Document::parse(line);
        (is_whole || record.is_some()).then_some(Self(record))
    }

    fn get(&self, key: &str) -> Json<'_> {
        self.0.as_ref().map_or(Json::ABSENT, |record| record.root().get(key))
    }

    fn task(&self) -> String {
        let content = self.get("message").get("content");
        content.at(0).get("text").or(content).text().into_owned()
    }
}

#[derive(Default)]
pub struct Agents {
    seen: HashSet<PathBuf>,
}

impl Agents {
    /// The logs that have appeared since this was last asked.
    pub fn find(&mut self, log: &Path, parent: &Conversation, out: &mut Builder) -> Vec<Related> {
        let folders = parent.shared.folders.lock().clone();
        let mut paths: Vec<PathBuf> =
            folders.iter().flat_map(|folder| logs_in(&folder.join("subagents"), MAX_DEPTH, out)).collect();
        paths.extend(self.beside(log, parent, out));
        paths.retain(|path| !self.seen.contains(path));
        let mut found: Vec<_> = paths.into_iter().filter_map(|path| Some((Opening::of(&path)?, path))).collect();
        found.sort_by_cached_key(|(opening, path)| (opening.get("timestamp").word().to_owned(), path.clone()));
        found.retain(|(_, path)| self.seen.insert(path.clone()));
        let related = found.into_iter().map(|(opening, path)| adopt(path, &opening, parent, out)).collect();
        parent.shared.launches.lock().tie_all(out);
        related
    }

    /// The folder is shared by all sessions of a project, so a file counts only if this session asked for its work.
    fn beside(&mut self, log: &Path, parent: &Conversation, out: &mut Builder) -> Vec<PathBuf> {
        let folder = log.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut launches = parent.shared.launches.lock();
        let about = out.about().clone();
        let named = launches.named_agents.drain(..).map(|id| folder.join(format!("agent-{id}.jsonl")));
        let mut paths: Vec<PathBuf> = named.filter(|path| contained(folder, path).is_some()).collect();
        if about.version.as_deref().is_some_and(is_before_2_1) && launches.has_unseen_agent(out) {
            for path in logs_in(folder, 1, out) {
                let opening = if self.seen.contains(&path) { None } else { Opening::of(&path) };
                match opening {
                    Some(opening) if Some(opening.get("sessionId").word()) != about.id.as_deref() => {
                        self.seen.extend((!paths.contains(&path)).then_some(path));
                    }
                    Some(opening) if launches.find([opening.task().as_bytes()]).is_some() => paths.push(path),
                    _ => {}
                }
            }
        }
        paths
    }
}

fn logs_in(folder: &Path, depth: usize, out: &mut Builder) -> impl Iterator<Item = PathBuf> + use<> {
    let files = entries_in(folder, depth, out).into_iter().filter(|entry| entry.file_type().is_file());
    let is_agent = |id: &str| !SIDE_REQUESTS.iter().any(|start| id.starts_with(start));
    files.map(walkdir::DirEntry::into_path).filter(move |path| id_of(path).is_some_and(is_agent))
}

fn adopt(path: PathBuf, opening: &Opening, parent: &Conversation, out: &mut Builder) -> Related {
    let id = id_of(&path).unwrap_or_default();
    let meta = Meta::beside(&path);
    let task = opening.task();
    // A workflow's sub-agents are in a folder named after its run.
    let run = path.parent().and_then(Path::file_name).map_or(&[][..], |name| name.as_encoded_bytes());
    let names = [meta.call_id.as_bytes(), id.as_bytes(), task.as_bytes(), run];
    let thread = out.agent(id);
    out.thread_mut(thread).title = meta.title;
    let mut launches = parent.shared.launches.lock();
    launches.adopt(thread, names, out);
    let by_launch = launches.find(names).map(|launch| match launch.in_background {
        true => View::Background,
        false => View::Foreground,
    });
    let view = meta.view.or(by_launch).filter(|_| parent.view == View::Main).unwrap_or(View::Unknown);
    let reader = Box::new(Transcript::of_agent(Conversation::new(thread, view, &parent.shared)));
    Related { path, thread, reader }
}
