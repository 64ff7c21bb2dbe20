//! The options of `re:compile/2` and `re:run/3`.

use pcre2_sys::*;

use super::pcre::{Run, Syntax};
use crate::heap::term::Term;

#[derive(Default)]
pub(super) struct Options<'a> {
    pub(super) syntax: Syntax,
    /// Whether any is only for compiling.
    pub(super) for_compiling: bool,
    /// Whether any is only for running.
    pub(super) for_running: bool,
    pub(super) export: bool,
    pub(super) run: Run,
    pub(super) global: bool,
    pub(super) report_errors: bool,
    pub(super) offset: usize,
    /// Which groups to give, and in what form. Both are unchecked.
    pub(super) capture: Option<Term<'a>>,
    pub(super) form: Option<Term<'a>>,
}

impl<'a> Options<'a> {
    pub(super) fn of(list: Term<'a>) -> Option<Options<'a>> {
        let (mut options, mut items) = (Options::default(), list.items());
        for item in items.by_ref() {
            match item.as_tuple() {
                Some([name, values @ ..]) => options.set(name.atom_name()?, values)?,
                _ => options.enable(item.atom_name()?)?,
            }
        }
        items.end().ok().map(|()| options)
    }

    pub(super) fn is_unicode(&self) -> bool {
        self.syntax.flags & PCRE2_UTF != 0
    }

    fn enable(&mut self, name: &str) -> Option<()> {
        match name {
            "anchored" => {
                self.syntax.flags |= PCRE2_ANCHORED;
                self.run.flags |= PCRE2_ANCHORED;
            }
            "bsr_anycrlf" => self.syntax.bsr = Some(PCRE2_BSR_ANYCRLF),
            "bsr_unicode" => self.syntax.bsr = Some(PCRE2_BSR_UNICODE),
            "export" => self.export = true,
            "global" => (self.global, self.for_running) = (true, true),
            "report_errors" => (self.report_errors, self.for_running) = (true, true),
            _ => match run_flag(name) {
                Some(flag) => (self.run.flags, self.for_running) = (self.run.flags | flag, true),
                None => {
                    self.syntax.flags |= compile_flag(name)?;
                    self.for_compiling = true;
                }
            },
        }
        Some(())
    }

    fn set(&mut self, name: &str, values: &[Term<'a>]) -> Option<()> {
        let count = |term: Term<'_>| u32::try_from(term.as_int::<i32>()?).ok();
        match (name, values) {
            ("newline", &[kind]) => self.syntax.newline = Some(newline(kind.atom_name()?)?),
            ("offset", &[offset]) => self.offset = count(offset)? as usize,
            ("match_limit", &[limit]) => self.run.match_limit = Some(count(limit)?),
            ("match_limit_recursion", &[limit]) => self.run.depth_limit = Some(count(limit)?),
            ("capture", &[groups]) => self.capture = Some(groups),
            ("capture", &[groups, form]) => (self.capture, self.form) = (Some(groups), Some(form)),
            _ => return None,
        }
        self.for_running |= name != "newline";
        Some(())
    }
}

fn run_flag(name: &str) -> Option<u32> {
    Some(match name {
        "notbol" => PCRE2_NOTBOL,
        "noteol" => PCRE2_NOTEOL,
        "notempty" => PCRE2_NOTEMPTY,
        "notempty_atstart" => PCRE2_NOTEMPTY_ATSTART,
        _ => return None,
    })
}

fn compile_flag(name: &str) -> Option<u32> {
    Some(match name {
        "caseless" => PCRE2_CASELESS,
        "dollar_endonly" => PCRE2_DOLLAR_ENDONLY,
        "dotall" => PCRE2_DOTALL,
        "dupnames" => PCRE2_DUPNAMES,
        "extended" => PCRE2_EXTENDED,
        "firstline" => PCRE2_FIRSTLINE,
        "multiline" => PCRE2_MULTILINE,
        "never_utf" => PCRE2_NEVER_UTF,
        "no_auto_capture" => PCRE2_NO_AUTO_CAPTURE,
        "no_start_optimize" => PCRE2_NO_START_OPTIMIZE,
        "ucp" => PCRE2_UCP,
        "ungreedy" => PCRE2_UNGREEDY,
        "unicode" => PCRE2_UTF,
        _ => return None,
    })
}

fn newline(name: &str) -> Option<u32> {
    Some(match name {
        "any" => PCRE2_NEWLINE_ANY,
        "anycrlf" => PCRE2_NEWLINE_ANYCRLF,
        "cr" => PCRE2_NEWLINE_CR,
        "crlf" => PCRE2_NEWLINE_CRLF,
        "lf" => PCRE2_NEWLINE_LF,
        "nul" => PCRE2_NEWLINE_NUL,
        _ => return None,
    })
}
