//! A line on the terminal that shows how far a kernel has come, once it has run for seconds.

use std::io::{IsTerminal, Write};
use std::time::Duration;

/// How long a kernel runs before the line appears, and how long the line then stays as it is.
const DELAY: Duration = Duration::from_secs(2);
const INTERVAL: Duration = Duration::from_millis(500);

const ERASE_TO_END: &str = "\x1b[K";

/// `K` tells one kernel from another. Times are the host's.
pub(super) struct ProgressLine<K> {
    terminal: Box<dyn Write + Send>,
    watched: Option<Watched<K>>,
}

struct Watched<K> {
    /// The kernel that was last busy.
    kernel: K,
    since: Duration,
    drawn_at: Option<Duration>,
}

impl<K: PartialEq> ProgressLine<K> {
    /// `None` unless stderr is a terminal that can erase a line.
    pub(super) fn on_stderr() -> Option<Self> {
        let is_wanted =
            std::io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|it| it != "dumb");
        is_wanted.then(|| Self { terminal: Box::new(std::io::stderr()), watched: None })
    }

    /// Notes that a kernel has run a slice, and has more to do.
    pub(super) fn note_busy(&mut self, kernel: K, now: Duration, describe: impl FnOnce() -> String) {
        let (since, drawn_at) = self.watched.take().map_or((now, None), |it| (it.since, it.drawn_at));
        let is_due = now >= drawn_at.map_or(since + DELAY, |time| time + INTERVAL);
        if is_due {
            // The cursor goes back, so that whatever else is printed takes the line's place.
            let line = format!("hsalab: {}, {} s{ERASE_TO_END}\r", describe(), (now - since).as_secs());
            let _ = self.terminal.write_all(line.as_bytes());
        }
        self.watched = Some(Watched { kernel, since, drawn_at: if is_due { Some(now) } else { drawn_at } });
    }

    /// Notes that a kernel has ended, failed or begun to wait.
    pub(super) fn note_rest(&mut self, kernel: &K) {
        if self.watched.take_if(|it| it.kernel == *kernel).is_some_and(|it| it.drawn_at.is_some()) {
            let _ = self.terminal.write_all(ERASE_TO_END.as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_appears_after_two_seconds_changes_twice_a_second_and_is_erased_at_the_end() {
        let (shown, terminal) = std::io::pipe().unwrap();
        let mut line = ProgressLine { terminal: Box::new(terminal), watched: None };
        for (kernel, times) in [("brief", &[0, 1900][..]), ("long", &[2000, 3900, 4000, 4400, 5100])] {
            for &millis in times {
                line.note_busy(kernel, Duration::from_millis(millis), || format!("{kernel} at {millis}"));
                line.note_rest(&"other");
            }
            line.note_rest(&kernel);
        }
        drop(line);
        let expected = "hsalab: long at 4000, 2 s\x1b[K\rhsalab: long at 5100, 3 s\x1b[K\r\x1b[K";
        assert_eq!(std::io::read_to_string(shown).unwrap(), expected);
    }
}
