//! A pseudo-terminal for the command to write to.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::null_mut;

pub(crate) struct Terminal {
    screen: File,
    side: File,
}

impl Terminal {
    pub(crate) fn new(columns: u16) -> Self {
        let (mut screen, mut side) = (0, 0);
        let size = libc::winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the pointers are valid or null, and the two new descriptors have no other owner.
        unsafe {
            assert_eq!(libc::openpty(&mut screen, &mut side, null_mut(), null_mut(), &size), 0);
            Self { screen: File::from_raw_fd(screen), side: File::from_raw_fd(side) }
        }
    }

    /// What a program gets as its stdout or stderr.
    pub(crate) fn side(&self) -> File {
        self.side.try_clone().unwrap()
    }

    /// All that is shown up to `expected`, and perhaps more.
    #[track_caller]
    pub(crate) fn read_until(&self, expected: &str) -> String {
        let (mut shown, mut piece) = (Vec::new(), [0; 4096]);
        while !String::from_utf8_lossy(&shown).contains(expected) {
            let mut wanted = libc::pollfd { fd: self.screen.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: there is one valid `pollfd`.
            let ready = unsafe { libc::poll(&mut wanted, 1, 60_000) };
            assert_eq!(ready, 1, "no {expected:?} in {:?}", String::from_utf8_lossy(&shown));
            let length = (&self.screen).read(&mut piece).unwrap();
            shown.extend(&piece[..length]);
        }
        String::from_utf8_lossy(&shown).into_owned()
    }
}
