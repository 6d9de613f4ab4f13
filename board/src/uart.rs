//! A serial port, a pseudo-terminal or a plain file, as an `embedded-io` stream.

use std::{
    fs::File,
    io::{self, IsTerminal},
    path::Path,
};

use nix::sys::termios::{self, BaudRate, ControlFlags, InputFlags, SetArg};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{Mode, OFlags},
};

/// A port that was opened to listen waits for its bytes. One that was opened both ways never waits, and reads or
/// writes nothing if it cannot: a console on the same port may take the byte that `ReadReady` has just seen.
pub struct Uart {
    file: File,
    terminal: bool,
    waits: bool,
}

impl Uart {
    /// Opens a port both ways at 8N1 without flow control, or creates a plain file to write to. A file that
    /// exists is emptied, so check a path that a user gave first.
    pub fn connect(path: &Path, baud: u32) -> io::Result<Self> {
        // A mistyped or unplugged port must not turn into a file that swallows the dive.
        let create = if path.starts_with("/dev") { OFlags::empty() } else { OFlags::CREATE };
        Self::open(path, baud, OFlags::RDWR | OFlags::TRUNC | create)
    }

    /// Opens a port that must already exist. A file is added to, so that a restart loses nothing.
    pub fn attach(path: &Path, baud: u32) -> io::Result<Self> {
        Self::open(path, baud, OFlags::RDWR | OFlags::APPEND)
    }

    /// Opens a port or a file to read only.
    pub fn listen(path: &Path, baud: u32) -> io::Result<Self> {
        Ok(Self { waits: true, ..Self::open(path, baud, OFlags::RDONLY)? })
    }

    fn open(path: &Path, baud: u32, access: OFlags) -> io::Result<Self> {
        let flags = access | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::from_raw_mode(0o666))?);
        let terminal = file.is_terminal();
        if terminal {
            configure(&file, baud)?;
        }
        Ok(Self { file, terminal, waits: false })
    }

    fn ready(&self, events: PollFlags, timeout: Option<&Timespec>) -> io::Result<bool> {
        Ok(rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.file, events)], timeout))? > 0)
    }

    fn transfer(&self, events: PollFlags, mut call: impl FnMut(&File) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            if self.waits {
                self.ready(events, None)?;
            }
            match call(&self.file) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && self.waits => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(0),
                result => return result,
            }
        }
    }
}

/// Through the classic termios calls: emulators lack the newer ones that take any rate.
fn configure(port: &File, baud: u32) -> io::Result<()> {
    use BaudRate::*;
    let rates = [
        (300, B300),
        (600, B600),
        (1200, B1200),
        (2400, B2400),
        (4800, B4800),
        (9600, B9600),
        (19_200, B19200),
        (38_400, B38400),
        (57_600, B57600),
        (115_200, B115200),
        (230_400, B230400),
        (460_800, B460800),
        (500_000, B500000),
        (921_600, B921600),
        (1_000_000, B1000000),
        (1_500_000, B1500000),
        (2_000_000, B2000000),
        (3_000_000, B3000000),
        (4_000_000, B4000000),
    ];
    let unknown = || io::Error::new(io::ErrorKind::InvalidInput, format!("{baud} is not a standard baud rate"));
    let (_, rate) = rates.into_iter().find(|rate| rate.0 == baud).ok_or_else(unknown)?;
    let mut settings = termios::tcgetattr(port)?;
    termios::cfmakeraw(&mut settings);
    termios::cfsetspeed(&mut settings, rate)?;
    settings.input_flags -= InputFlags::IXOFF;
    settings.control_flags -= ControlFlags::CRTSCTS | ControlFlags::CSTOPB;
    settings.control_flags |= ControlFlags::CLOCAL | ControlFlags::CREAD;
    Ok(termios::tcsetattr(port, SetArg::TCSANOW, &settings)?)
}

impl embedded_io::ErrorType for Uart {
    type Error = io::Error;
}

impl embedded_io::Read for Uart {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.transfer(PollFlags::IN, |mut file| io::Read::read(&mut file, buffer)) {
            // This is how a terminal says that its other end has gone.
            Err(error) if self.terminal && rustix::io::Errno::from_io_error(&error) == Some(rustix::io::Errno::IO) => {
                Ok(0)
            }
            result => result,
        }
    }
}

impl embedded_io::Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.transfer(PollFlags::OUT, |mut file| io::Write::write(&mut file, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.terminal { Ok(termios::tcdrain(&self.file)?) } else { Ok(()) }
    }
}

impl embedded_io::ReadReady for Uart {
    /// Only a terminal has a controller at its other end; a file or a pipe would give our own bytes back.
    fn read_ready(&mut self) -> io::Result<bool> {
        Ok(self.terminal && self.ready(PollFlags::IN, Some(&Timespec::default()))?)
    }
}

impl embedded_io::WriteReady for Uart {
    fn write_ready(&mut self) -> io::Result<bool> {
        self.ready(PollFlags::OUT, Some(&Timespec::default()))
    }
}
