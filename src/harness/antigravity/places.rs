//! Where Antigravity keeps a conversation's files.

use std::path::{Path, PathBuf};

use crate::harness::Environment;
use crate::source::contained;

/// The command line's, the desktop app's and the IDE's.
const ROOTS: [&str; 3] = ["antigravity-cli", "antigravity", "antigravity-ide"];
/// The better one first.
const TRANSCRIPTS: [&str; 2] = ["transcript_full.jsonl", "transcript.jsonl"];
const GENERATED: &str = ".system_generated";

pub fn folders(environment: &Environment) -> Vec<PathBuf> {
    ROOTS.iter().map(|root| environment.home.join(".gemini").join(root).join("brain")).collect()
}

/// One file stands for a conversation: the better transcript, under the root that has the newest copy.
pub fn is_session(path: &Path) -> bool {
    let Some(conversation) = Conversation::of(path) else { return false };
    let modified = |transcript: Option<PathBuf>| transcript?.metadata().ok()?.modified().ok();
    let copy = |root| Conversation { root: conversation.root.with_file_name(root), id: conversation.id.clone() };
    let own = conversation.transcript();
    own.as_deref().and_then(Path::file_name) == path.file_name()
        && ROOTS.iter().map(|root| modified(copy(root).transcript())).max() <= Some(modified(own))
}

/// A conversation whose transcript is where Antigravity put it, so that the files around it can be found.
#[derive(Clone)]
pub struct Conversation {
    pub root: PathBuf,
    pub id: String,
}

impl Conversation {
    /// From `ROOT/brain/ID/.system_generated/logs/FILE`.
    pub fn of(transcript: &Path) -> Option<Self> {
        let transcript = transcript.canonicalize().ok()?;
        let generated =
            transcript.parent().filter(|logs| logs.ends_with(Path::new(GENERATED).join("logs")))?.parent()?;
        let folder = generated.parent()?;
        let root = folder.parent().filter(|brain| brain.ends_with("brain"))?.parent()?;
        Some(Self { root: root.to_owned(), id: folder.file_name()?.to_str()?.to_owned() })
    }

    pub fn generated(&self) -> PathBuf {
        self.root.join("brain").join(&self.id).join(GENERATED)
    }

    pub fn transcript(&self) -> Option<PathBuf> {
        let brain = self.root.join("brain");
        let logs = self.generated().join("logs");
        TRANSCRIPTS.iter().find_map(|name| contained(&brain, &logs.join(name)))
    }
}
