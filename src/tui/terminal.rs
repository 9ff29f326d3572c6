//! The terminal itself: taking it, drawing frames, and giving it back however the program ends.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic, process};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste};
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, Clear, ClearType, DisableLineWrap, EnableLineWrap, EndSynchronizedUpdate,
    EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::debug_log;

/// Whether the terminal is ours. Panics and signals come on any thread, so this cannot live in the guard.
static TAKEN: AtomicBool = AtomicBool::new(false);

/// Holds the terminal until it is dropped.
pub struct Terminal {
    shown: Buffer,
    mouse: bool,
}

impl Terminal {
    pub fn take() -> io::Result<Self> {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            // With the lock held to the end, no other thread can draw over the message.
            let _lock = io::stdout().lock();
            restore();
            report(info);
            process::exit(101);
        }));
        // Colour is decided in `Settings`, where `--color` outranks NO_COLOR.
        crossterm::style::force_color_output(true);
        let mut terminal = Self { shown: Buffer::default(), mouse: false };
        terminal.reenter()?;
        Ok(terminal)
    }

    /// Starts afresh, since a shell may have used the terminal while we were stopped.
    pub fn reenter(&mut self) -> io::Result<()> {
        restore();
        self.shown = Buffer::default();
        self.mouse = false;
        let mut out = io::stdout().lock();
        terminal::enable_raw_mode()?;
        TAKEN.store(true, Ordering::SeqCst);
        debug_log::hold();
        // Without wrapping, a terminal that measures an emoji differently spoils one line and no more.
        execute!(out, EnterAlternateScreen, DisableLineWrap, cursor::Hide)?;
        // Older Windows consoles lack this, and pasting still works there as typing.
        _ = execute!(out, EnableBracketedPaste);
        Ok(())
    }

    /// Stops the whole job, as Ctrl-Z does outside raw mode, and returns when it is resumed.
    pub fn suspend(&mut self) -> io::Result<()> {
        restore();
        #[cfg(unix)]
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
        self.reenter()
    }

    pub fn area(&self) -> io::Result<Rect> {
        terminal::size().map(|(width, height)| Rect::new(0, 0, width, height))
    }

    /// Forgets what is on the screen, so that the next frame is drawn whole.
    pub fn invalidate(&mut self) {
        self.shown = Buffer::default();
    }

    /// Sends what changed since the last frame, in one write.
    pub fn show(&mut self, frame: Buffer) -> io::Result<()> {
        if frame == self.shown {
            return Ok(());
        }
        let mut bytes = Vec::new();
        queue!(bytes, BeginSynchronizedUpdate)?;
        if frame.area != self.shown.area {
            self.shown = Buffer::empty(frame.area);
            queue!(bytes, Clear(ClearType::All))?;
        }
        CrosstermBackend::new(&mut bytes).draw(self.shown.diff_iter(&frame))?;
        queue!(bytes, EndSynchronizedUpdate)?;
        self.shown = frame;
        let mut out = io::stdout().lock();
        out.write_all(&bytes)?;
        out.flush()
    }

    pub fn set_mouse(&mut self, wanted: bool) -> io::Result<()> {
        match (std::mem::replace(&mut self.mouse, wanted), wanted) {
            (false, true) => capture_mouse(),
            (true, false) => execute!(io::stdout(), DisableMouseCapture),
            _ => Ok(()),
        }
    }

    /// Asks the terminal to put text on the clipboard (OSC 52), which also works over SSH.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// Asks for clicks and the wheel alone. crossterm's own command adds motion, which would wake us at every move.
#[cfg(unix)]
fn capture_mouse() -> io::Result<()> {
    execute!(io::stdout(), crossterm::style::Print("\x1b[?1000h\x1b[?1006h"))
}

#[cfg(not(unix))]
fn capture_mouse() -> io::Result<()> {
    execute!(io::stdout(), crossterm::event::EnableMouseCapture)
}

/// Gives the terminal back. Errors are ignored: after a hang-up there is nobody to tell.
pub fn restore() {
    let mut out = io::stdout().lock();
    if TAKEN.swap(false, Ordering::SeqCst) {
        _ = execute!(out, DisableMouseCapture);
        _ = execute!(out, DisableBracketedPaste);
        _ = execute!(out, EnableLineWrap, LeaveAlternateScreen, cursor::Show);
        _ = terminal::disable_raw_mode();
        debug_log::release();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::Terminal;

    /// The test runs itself again in a pseudo-terminal, and that copy is the one that panics.
    #[test]
    fn a_panic_on_any_thread_restores_the_terminal_and_ends_the_process() {
        const IS_COPY: &str = "SIGHTLINE_TEST_PANIC";
        if std::env::var_os(IS_COPY).is_some() {
            let mut terminal = Terminal::take().unwrap();
            terminal.set_mouse(true).unwrap();
            _ = std::thread::spawn(|| panic!("on a worker")).join();
            return;
        }
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "tui::terminal::tests::a_panic_on_any_thread"]);
        command.env(IS_COPY, "1");
        let mut copy = pair.slave.spawn_command(command).unwrap();
        drop(pair.slave);
        let mut output = String::new();
        _ = pair.master.try_clone_reader().unwrap().read_to_string(&mut output);
        assert_eq!(copy.wait().unwrap().exit_code(), 101);
        let steps = ["\x1b[?1049h", "\x1b[?1000l", "\x1b[?1049l", "on a worker\r\n"].map(|step| output.find(step));
        assert!(steps[0].is_some() && steps.is_sorted(), "{output:?}");
    }
}
