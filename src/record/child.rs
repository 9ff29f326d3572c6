//! Runs the recorded program so that, to a shell or a supervisor, `record` behaves as that program would.

use std::process::{Command, ExitCode};

/// How the program ended.
#[derive(Clone, Copy)]
pub enum Exit {
    Code(u8),
    #[cfg(unix)]
    Signal(i32),
}

impl Exit {
    /// Ends this process by the same signal, if there was one: a shell stops a loop only for a child that died of it.
    pub fn pass_on(self) -> ExitCode {
        match self {
            Self::Code(code) => code.into(),
            #[cfg(unix)]
            Self::Signal(signal) => {
                use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGTERM};
                // The others would leave a core dump of the wrong program.
                if matches!(signal, SIGHUP | SIGINT | SIGKILL | SIGTERM)
                    && let Err(error) = signal_hook::low_level::emulate_default_handler(signal)
                {
                    log::debug!("cannot end by signal {signal}: {error}");
                }
                u8::try_from(128 + signal).unwrap_or(u8::MAX).into()
            }
        }
    }
}

/// Makes a write past `ulimit -f` fail like any other, where it would kill this process and the traffic with it.
pub fn survive_file_size_limit() -> std::io::Result<()> {
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default())?;
    Ok(())
}

#[cfg(unix)]
pub use unix::{Interrupt, run};

#[cfg(unix)]
mod unix {
    use std::io;

    use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
    use signal_hook::consts::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::exfiltrator::WithRawSiginfo;
    use signal_hook::iterator::{Signals, SignalsInfo};

    use super::{Command, Exit};

    pub fn run(command: &mut Command) -> io::Result<Exit> {
        let mut signals = SignalsInfo::<WithRawSiginfo>::new([
            SIGCHLD, SIGCONT, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2,
        ])?;
        let child = Pid::from_child(&command.spawn()?);
        // Only now, so that under `nohup` the child inherits that this signal is ignored.
        signals.add_signal(SIGHUP)?;
        loop {
            for info in signals.wait() {
                if info.si_signo != SIGCHLD
                    && !is_from_keyboard(info.si_signo, info.si_code)
                    && let Some(signal) = Signal::from_named_raw(info.si_signo)
                    && let Err(error) = kill_process(child, signal)
                {
                    log::debug!("cannot pass on signal {}: {error}", info.si_signo);
                }
            }
            let Some((_, status)) = waitpid(Some(child), WaitOptions::NOHANG | WaitOptions::UNTRACED)? else {
                continue;
            };
            if let Some(code) = status.exit_status() {
                return Ok(Exit::Code(u8::try_from(code).unwrap_or(u8::MAX)));
            } else if let Some(signal) = status.terminating_signal() {
                return Ok(Exit::Signal(signal));
            }
            // The child is suspended, and the shell takes the terminal back only when we are too.
            signal_hook::low_level::raise(SIGSTOP)?;
        }
    }

    /// The terminal signals the child too, and harnesses quit on a second Ctrl-C, so these must not be repeated.
    fn is_from_keyboard(signal: i32, code: i32) -> bool {
        // Linux gives a code of zero or less to a signal that a process sent. Other systems are not as clear.
        let from_process = cfg!(target_os = "linux") && code <= 0;
        matches!(signal, SIGINT | SIGQUIT | SIGTSTP) && !from_process
    }

    /// A request to stop, caught from the moment that this is made.
    pub struct Interrupt(Signals);

    impl Interrupt {
        pub fn catch() -> io::Result<Self> {
            Signals::new([SIGHUP, SIGINT, SIGTERM]).map(Self)
        }

        pub fn wait(mut self) {
            self.0.forever().next();
        }
    }
}

#[cfg(windows)]
pub use windows::{Interrupt, run};

#[cfg(windows)]
mod windows {
    use std::io;

    use super::{Command, Exit};

    pub fn run(command: &mut Command) -> io::Result<Exit> {
        // The console tells the child of Ctrl-C itself; we only have to outlive it.
        let _interrupt = Interrupt::catch()?;
        Ok(Exit::Code(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX)))
    }

    /// A request to stop, caught from the moment that this is made.
    pub struct Interrupt(tokio::runtime::Runtime, tokio::signal::windows::CtrlC);

    impl Interrupt {
        pub fn catch() -> io::Result<Self> {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let ctrl_c = runtime.block_on(async { tokio::signal::windows::ctrl_c() })?;
            Ok(Self(runtime, ctrl_c))
        }

        pub fn wait(mut self) {
            self.0.block_on(self.1.recv());
        }
    }
}
