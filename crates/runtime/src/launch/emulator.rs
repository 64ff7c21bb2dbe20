//! The flags that `erl` and the emulator take for themselves, so that `init` never sees them.

use erlcast_abi::launch::{HEART_PROGRAM, refusal};

use super::line::Word;
use super::refuse;
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::natives::io::files::carried;
use crate::natives::processes::flags::{Flag, set_default};
use crate::sys::settings::{BadNames, Emulator, set_emulator};
use crate::sys::{environment, exit, signals};
use crate::vm::scheduler::{self, table};

/// The flags with a value that have an effect here. One comes before any that it starts with.
const HONOURED: [&str; 14] = [
    "SP", "S", "P", "Q", "t", "pc", "hms", "hmbs", "hmaxk", "hmaxel", "hmaxib", "hmax", "hmqd",
    "zdbbl",
];
/// How the flags start that size BEAM's allocators, tables and threads, or that say what this
/// runtime does anyway. They have a value, unless that is attached.
const TUNING: &str = "A C IO J K M SD T W a dcg e hpds i n pad rg s z";
/// The same, for those without a value.
const SWITCHES: [&str; 5] = ["L", "d", "l", "r", "v"];

/// The least and the most that `+P` and `+Q` take.
const TABLE_SIZES: std::ops::RangeInclusive<usize> = 1024..=(1 << 27) - 1;
const BUSY_KILOBYTES: std::ops::RangeInclusive<usize> = 1..=(1 << 21) - 1;
const ATOM_COUNTS: std::ops::RangeInclusive<usize> = 8192..=i32::MAX as usize;

/// What the flags ask for. Of two for one thing, the later counts.
#[derive(Default)]
struct Wishes {
    settings: Emulator,
    /// The two numbers of `+S`, and of `+SP`. 0 is the default.
    schedulers: [isize; 2],
    percentages: [isize; 2],
    /// The keys and values of `max_heap_size`.
    heap_limit: Vec<(Term<'static>, Term<'static>)>,
    is_detached: bool,
}

/// Applies the flags among `words` that are for the emulator, and gives the other words.
///
/// # Safety
/// There is no other thread.
pub(super) unsafe fn take_flags(words: Vec<Word>, mut variables: Vec<[Word; 2]>) -> Vec<Word> {
    let mut wishes = Wishes::default();
    let mut kept = Vec::new();
    let mut rest = &words[..];
    while let [word, tail @ ..] = rest {
        let flag = String::from_utf8_lossy(word);
        let next = tail.first().map(|next| String::from_utf8_lossy(next)).unwrap_or_default();
        let is_heart = flag == "-heart" && carried::bytes(HEART_PROGRAM).is_some();
        if !is_heart && let Some(why) = refusal(&flag, &next) {
            refuse(word, why);
        }
        let mut taken = 0;
        match (&*flag, tail) {
            ("-env", [name, value, ..]) if name != b"--" && value != b"--" => {
                variables.push([name.clone(), value.clone()]);
                taken = 2;
            }
            ("-env", _) => refuse(word, "it needs a name and a value"),
            ("-emu_type" | "-emu_flavor", [_, ..]) => taken = 1,
            ("-emu_args", _) => {}
            ("-version" | "+V", _) => {
                eprintln!(
                    "Erlang (erlcast) emulator version {}",
                    crate::natives::system::info::VERSION
                );
                exit::now(0);
            }
            ("-detached", _) => {
                wishes.is_detached = true;
                kept.extend([b"-noshell".into(), b"-noinput".into()]);
            }
            ("-noinput", _) => kept.extend([b"-noshell".into(), word.clone()]),
            _ if flag.starts_with('+') => {
                let takes_next =
                    wishes.note(&flag[1..], &next).unwrap_or_else(|why| refuse(word, why));
                taken = usize::from(takes_next);
            }
            _ => kept.push(word.clone()),
        }
        rest = &tail[taken..];
    }

    for [name, value] in variables {
        // SAFETY: as the caller promises.
        if !unsafe { environment::export(name.clone(), value) } {
            refuse(&name, "that is no name for a variable");
        }
    }
    if wishes.is_detached
        // SAFETY: as the caller promises.
        && let Err(error) = unsafe { environment::detach() }
    {
        refuse(b"-detached", &error.to_string());
    }
    wishes.apply();
    kept
}

impl Wishes {
    /// Notes a flag without its `+`, and tells whether the `next` word is its value.
    fn note(&mut self, flag: &str, next: &str) -> Result<bool, &'static str> {
        const BAD_VALUE: &str = "its value is missing, or is not one that `erl` takes";
        if let Some(name) = HONOURED.into_iter().find(|name| flag.starts_with(name))
            && !flag.starts_with("SD")
        {
            let attached = &flag[name.len()..];
            self.set(name, if attached.is_empty() { next } else { attached }).ok_or(BAD_VALUE)?;
            return Ok(attached.is_empty());
        }
        if let Some(choice) = flag.strip_prefix("fn") {
            return self.set_names(choice).map(|()| false).ok_or(BAD_VALUE);
        }
        if let Some(attached) = flag.strip_prefix('B') {
            let takes_next = attached.is_empty() && matches!(next, "c" | "d" | "i");
            self.settings.ignores_break = if takes_next { next } else { attached } == "i";
            return Ok(takes_next);
        }
        if flag == "c" {
            return Ok(matches!(next, "true" | "false"));
        }
        if TUNING.split(' ').any(|start| flag.starts_with(start)) {
            let is_bare = flag.bytes().all(|byte| byte.is_ascii_alphabetic());
            return Ok(is_bare && !next.starts_with(['+', '-']));
        }
        if SWITCHES.contains(&flag) { Ok(false) } else { Err("`erl` has no such flag") }
    }

    fn set(&mut self, name: &str, value: &str) -> Option<()> {
        let number = value.parse::<usize>().ok();
        let words = number.and_then(Term::try_small);
        let truth = value.parse().ok().map(Term::bool);
        let table_size =
            number.filter(|size| TABLE_SIZES.contains(size)).map(usize::next_power_of_two);
        let default = |key, value| Flag::parse(key, value).map(|flag| set_default(key, flag));
        match name {
            "S" => self.schedulers = two_numbers(value)?,
            "SP" => self.percentages = two_numbers(value)?,
            "P" | "Q" if value == "legacy" => {}
            "P" => self.settings.process_limit = Some(table_size?),
            "Q" => self.settings.port_limit = Some(table_size?),
            "t" => {
                self.settings.atom_limit = Some(number.filter(|count| ATOM_COUNTS.contains(count))?)
            }
            "pc" if matches!(value, "unicode" | "latin1") => {
                self.settings.prints_unicode = value == "unicode"
            }
            "zdbbl" => {
                let kilobytes = number.filter(|size| BUSY_KILOBYTES.contains(size))?;
                self.settings.dist_busy_limit = Some(kilobytes << 10);
            }
            "hms" => default(atom!(min_heap_size), words?)?,
            "hmbs" => default(atom!(min_bin_vheap_size), words?)?,
            "hmqd" if value == "on_heap" => default(atom!(message_queue_data), atom!(on_heap))?,
            "hmqd" if value == "off_heap" => default(atom!(message_queue_data), atom!(off_heap))?,
            "hmax" => self.heap_limit.push((atom!(size), words?)),
            "hmaxk" => self.heap_limit.push((atom!(kill), truth?)),
            "hmaxel" => self.heap_limit.push((atom!(error_logger), truth?)),
            "hmaxib" => self.heap_limit.push((atom!(include_shared_binaries), truth?)),
            _ => return None,
        }
        Some(())
    }

    /// `+fnl`, `+fnu` or `+fna`, and after the last two perhaps `w`, `i` or `e`.
    fn set_names(&mut self, choice: &str) -> Option<()> {
        let (encoding, reaction) = choice.split_at_checked(1)?;
        self.settings.names_are_utf8 = match encoding {
            "l" => Some(false),
            "u" => Some(true),
            "a" => None,
            _ => return None,
        };
        self.settings.bad_names = match reaction {
            "" | "w" => BadNames::Warning,
            "i" => BadNames::Ignore,
            "e" => BadNames::Error,
            _ => return None,
        };
        Some(())
    }

    fn apply(mut self) {
        let mut online = None;
        if self.schedulers != [0; 2] || self.percentages != [0; 2] {
            let [total, active] = self.scheduler_counts();
            (self.settings.schedulers, online) = (Some(total), Some(active));
        }
        if self.settings.ignores_break {
            signals::ignore_interrupts();
        }
        if !self.heap_limit.is_empty() {
            let heap = Heap::default();
            self.heap_limit.insert(0, (atom!(size), Term::small(0)));
            let flag = Flag::parse(atom!(max_heap_size), heap.map(self.heap_limit));
            let flag =
                flag.unwrap_or_else(|| refuse(b"+hmax", "it is less than the smallest heap"));
            set_default(atom!(max_heap_size), flag);
        }
        set_emulator(self.settings);
        table::fit_limits();
        if let Some(online) = online {
            scheduler::set_online(online.min(scheduler::count()));
        }
    }

    /// How many schedulers there are, and how many of them are online.
    fn scheduler_counts(&self) -> [usize; 2] {
        let cores = scheduler::cores() as isize;
        // A number below 1 is added to the default.
        let [total, online] =
            self.schedulers.map(|count| if count > 0 { count } else { cores + count });
        if total < 1 || online < 1 || (self.schedulers[1] > total) {
            refuse(b"+S", "there must be a scheduler, and no more online than there are");
        }
        let share = |count: isize, percent| {
            if percent > 0 { count.saturating_mul(percent) / 100 } else { count }
        };
        let [total_percent, online_percent] = self.percentages;
        let online = share(online.min(total), online_percent);
        let total = share(total, total_percent);
        [total, online.min(total)].map(|count| count.max(1) as usize)
    }
}

/// The numbers in `A:B`, `A` or `:B`, with 0 for one that is left out.
fn two_numbers(text: &str) -> Option<[isize; 2]> {
    match text.split_once(':') {
        None => Some([text.parse().ok()?, 0]),
        Some(("", second)) => Some([0, second.parse().ok()?]),
        Some((first, second)) => Some([first.parse().ok()?, second.parse().ok()?]),
    }
}
