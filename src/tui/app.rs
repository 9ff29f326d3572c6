//! The event loop that every screen runs in: event, update, prepare, draw.
//!
//! It sleeps until a key, a signal, a worker or a screen's own deadline wakes it, and never polls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use crossterm::event::{self, KeyEventKind, MouseButton, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::settings::Settings;
use super::terminal::Terminal;
use super::theme::Role;
use crate::config::key::Key;

const WHEEL_LINES: isize = 3;
const FRAME_INTERVAL: Duration = Duration::from_millis(25);

/// What the user did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    Paste(String),
    Click(Position),
    /// Lines to scroll; down is positive.
    Wheel(isize),
}

/// What a screen asks of the loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    Copy(String),
    /// The screen is done.
    Close,
}

/// Why the loop ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Closed,
    /// Ctrl-C, or the terminal went away: no other screen should follow.
    Interrupted,
}

/// A full screen, or a part of one: a screen can hold another and give it an area.
pub trait Screen {
    fn update(&mut self, input: Input, settings: &mut Settings) -> Flow;

    /// Takes in what workers have done, reads what is about to be visible, and lays it out.
    /// It runs before every frame and after every input. An error ends the loop.
    fn prepare(&mut self, area: Rect, settings: &Settings) -> anyhow::Result<()>;

    /// Draws into the area of the last `prepare`, without I/O.
    fn draw(&self, frame: &mut Buffer, settings: &Settings);

    /// When to prepare and draw again, even if nothing happens.
    fn deadline(&self) -> Option<Instant> {
        None
    }
}

enum Event {
    Input(Input),
    Wake,
    Resized,
    #[cfg_attr(not(unix), expect(dead_code))]
    Resumed,
    Hangup,
}

/// Lets a worker thread ask for a frame. Any number of calls before that frame cost one.
#[derive(Clone)]
pub struct Waker {
    events: Sender<Event>,
    asked: Arc<AtomicBool>,
}

impl Waker {
    pub fn wake(&self) {
        if !self.asked.swap(true, Ordering::SeqCst) {
            _ = self.events.send(Event::Wake);
        }
    }

    /// A waker that no loop listens to.
    #[cfg(test)]
    pub fn detached() -> Self {
        Self { events: mpsc::channel().0, asked: Arc::default() }
    }
}

/// The terminal and its events. There is one for the life of the process; it can run one screen after another.
pub struct App {
    pub settings: Settings,
    /// Taken when the first screen runs, so that an error before then is printed as usual.
    terminal: Option<Terminal>,
    events: Receiver<Event>,
    waker: Waker,
}

impl App {
    pub fn new(settings: Settings) -> Self {
        let (sender, events) = mpsc::channel();
        Self { settings, terminal: None, events, waker: Waker { events: sender, asked: Arc::default() } }
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    pub fn run(&mut self, screen: &mut dyn Screen) -> anyhow::Result<Exit> {
        let mut terminal = self.terminal.take().map_or_else(|| self.take_terminal(), Ok)?;
        let exit = self.run_in(&mut terminal, screen);
        self.terminal = Some(terminal);
        exit
    }

    fn take_terminal(&self) -> io::Result<Terminal> {
        let sender = self.waker.events.clone();
        #[cfg(unix)]
        watch_signals(sender.clone())?;
        let terminal = Terminal::take()?;
        thread::Builder::new().name("input".into()).spawn(move || read_input(&sender))?;
        Ok(terminal)
    }

    fn run_in(&mut self, terminal: &mut Terminal, screen: &mut dyn Screen) -> anyhow::Result<Exit> {
        loop {
            let area = terminal.area()?;
            self.waker.asked.store(false, Ordering::SeqCst);
            terminal.set_mouse(self.settings.mouse)?;
            terminal.show(render(screen, area, &self.settings)?)?;
            let mut next = self.wait(screen.deadline());
            // Keys that piled up are all obeyed before the next frame, so that drawing never lags behind them.
            while let Some(event) = next {
                if let Some(exit) = self.handle(event, terminal, screen)? {
                    return Ok(exit);
                }
                next = self.events.try_recv().ok();
                if matches!(next, Some(Event::Input(_))) {
                    screen.prepare(area, &self.settings)?;
                }
            }
        }
    }

    /// The next event, or `None` when a frame is due. A busy worker gets a frame only so often; a key gets one at once.
    fn wait(&self, mut deadline: Option<Instant>) -> Option<Event> {
        let rested = Instant::now() + FRAME_INTERVAL;
        loop {
            let event = match deadline {
                Some(deadline) => self.events.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok(),
                None => self.events.recv().ok(),
            };
            match event {
                Some(Event::Wake) => deadline = Some(deadline.map_or(rested, |deadline| deadline.min(rested))),
                other => return other,
            }
        }
    }

    fn handle(&mut self, event: Event, terminal: &mut Terminal, screen: &mut dyn Screen) -> io::Result<Option<Exit>> {
        match event {
            Event::Hangup | Event::Input(Input::Key(Key::INTERRUPT)) => return Ok(Some(Exit::Interrupted)),
            Event::Input(Input::Key(Key::SUSPEND)) => terminal.suspend()?,
            Event::Resumed => terminal.reenter()?,
            Event::Resized => terminal.invalidate(),
            Event::Wake => {}
            Event::Input(input) => match screen.update(input, &mut self.settings) {
                Flow::Continue => {}
                Flow::Copy(text) => terminal.copy(&text)?,
                Flow::Close => return Ok(Some(Exit::Closed)),
            },
        }
        Ok(None)
    }
}

/// One frame of a screen, as the terminal gets it.
pub fn render(screen: &mut dyn Screen, area: Rect, settings: &Settings) -> anyhow::Result<Buffer> {
    screen.prepare(area, settings)?;
    let mut frame = Buffer::empty(area);
    frame.set_style(area, settings.theme()[Role::Text]);
    screen.draw(&mut frame, settings);
    settings.adapt(&mut frame);
    Ok(frame)
}

/// crossterm reads the controlling terminal when stdin is a pipe, so keys work while a log comes in there.
fn read_input(events: &Sender<Event>) {
    while let Ok(event) = event::read().inspect_err(|error| log::debug!("the terminal is gone: {error}")) {
        let event = match event {
            event::Event::Key(key) if key.kind != KeyEventKind::Release => Event::Input(Input::Key(key.into())),
            event::Event::Paste(text) => Event::Input(Input::Paste(text)),
            event::Event::Resize(..) => Event::Resized,
            event::Event::Mouse(mouse) => Event::Input(match mouse.kind {
                MouseEventKind::Down(MouseButton::Left) => Input::Click(Position::new(mouse.column, mouse.row)),
                MouseEventKind::ScrollUp => Input::Wheel(-WHEEL_LINES),
                MouseEventKind::ScrollDown => Input::Wheel(WHEEL_LINES),
                _ => continue,
            }),
            _ => continue,
        };
        if events.send(event).is_err() {
            return;
        }
    }
    _ = events.send(Event::Hangup);
}

/// A fatal signal is handled on its own thread, so that it works even while the loop is busy.
#[cfg(unix)]
fn watch_signals(events: Sender<Event>) -> io::Result<()> {
    use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    thread::Builder::new().name("signals".into()).spawn(move || {
        for signal in &mut signals {
            if signal == SIGCONT {
                _ = events.send(Event::Resumed);
            } else {
                let _lock = io::stdout().lock();
                super::terminal::restore();
                _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    })?;
    Ok(())
}
