//! The segments of bit syntax.

use erlcast_syntax::ast::{Expr, ExprId, Segment, Specifier};
use erlcast_term::Atom;

use super::body::Body;
use super::codes::Code;
use super::{constant, report};

const SPECIFIERS: [&str; 14] = [
    "integer",
    "float",
    "binary",
    "bytes",
    "bitstring",
    "bits",
    "utf8",
    "utf16",
    "utf32",
    "signed",
    "unsigned",
    "big",
    "little",
    "native",
];

/// What the specifiers of a segment say.
#[derive(Default)]
pub(super) struct SegmentType<'n> {
    kind: Option<&'n str>,
    unit: Option<i64>,
    sign: Option<&'n str>,
    order: Option<&'n str>,
}

impl<'n> SegmentType<'n> {
    /// Adds a specifier. The error is `None` if it is unknown, and else what it contradicts.
    fn add(&mut self, specifier: &'n Specifier) -> Result<(), Option<&'static str>> {
        fn set<T: PartialEq>(
            field: &mut Option<T>,
            value: T,
            what: &'static str,
        ) -> Result<(), Option<&'static str>> {
            if field.as_ref().is_some_and(|old| *old != value) {
                return Err(Some(what));
            }
            *field = Some(value);
            Ok(())
        }
        match (specifier.name.as_str(), specifier.value) {
            ("unit", Some(unit @ 1..=256)) => set(&mut self.unit, unit, "unit"),
            (_, Some(_)) => Err(None),
            (name @ ("bytes" | "bits" | "bitstring"), None) => {
                set(&mut self.kind, "binary", "type")?;
                set(&mut self.unit, if name == "bytes" { 8 } else { 1 }, "unit")
            }
            (name @ ("integer" | "float" | "binary" | "utf8" | "utf16" | "utf32"), None) => {
                set(&mut self.kind, name, "type")
            }
            (name @ ("signed" | "unsigned"), None) => set(&mut self.sign, name, "sign"),
            (name @ ("big" | "little" | "native"), None) => {
                set(&mut self.order, name, "byte order")
            }
            _ => Err(None),
        }
    }

    fn is_binary(&self) -> bool {
        self.kind == Some("binary")
    }

    fn is_utf(&self) -> bool {
        self.kind.is_some_and(|kind| kind.starts_with("utf"))
    }
}

impl<'n> Body<'n, '_> {
    /// Checks the specifiers of a segment against each other and its size. `None` after an error.
    pub(super) fn segment_type(&mut self, segment: &'n Segment) -> Option<SegmentType<'n>> {
        let (report, at) = (&mut self.cx.report, segment.mark);
        let mut ty = SegmentType::default();
        for specifier in &segment.specifiers {
            let name = &specifier.name;
            match ty.add(specifier) {
                Ok(()) => continue,
                Err(Some(what)) => report.add(
                    Code::BadSegmentType,
                    at,
                    format!("`{name}` gives the segment a second {what}"),
                ),
                Err(None) if name == "unit" => {
                    report.add(Code::BadSegmentType, at, "a unit is from `unit:1` to `unit:256`")
                }
                Err(None) => report
                    .add(
                        Code::BadSegmentType,
                        at,
                        format!("`{name}` is not a specifier of segments"),
                    )
                    .suggest(name, &SPECIFIERS.map(Atom::new_static), None::<ExprId>, report::atom),
            };
            return None;
        }

        let size = segment.size.map(|size| constant::value(self.nodes, size));
        let is_all = matches!(&size, Some(Some(size)) if size.is_atom("all"));
        let fault = match size {
            _ if ty.is_utf() && (segment.size.is_some() || ty.unit.is_some()) => {
                "a UTF segment cannot have a size or a unit"
            }
            None if ty.unit.is_some() && !ty.is_binary() => "a segment with a unit needs a size",
            _ if is_all && !ty.is_binary() => "only a binary segment can have the size `all`",
            Some(Some(size)) if ty.kind == Some("float") && size.to_bigint().is_some() => {
                let bits = size.as_int().and_then(|size| size.checked_mul(ty.unit.unwrap_or(1)));
                if !matches!(bits, Some(16 | 32 | 64)) {
                    report.add(Code::ImpossibleSegmentSize, at, "a float has 16, 32 or 64 bits");
                }
                return Some(ty);
            }
            _ => return Some(ty),
        };
        report.add(Code::BadSegmentSize, at, fault);
        None
    }

    pub(super) fn check_matched_segment(&mut self, segment: &'n Segment, is_last: bool) {
        let Some(ty) = self.segment_type(segment) else { return };
        if matches!(self.nodes[segment.value], Expr::String(_)) {
            if segment.size.is_some() || !(segment.specifiers.is_empty() || ty.is_utf()) {
                let title = "a string in a pattern can have no size, and no type but UTF";
                self.cx.report.add(Code::BadSegmentType, segment.mark, title);
            }
        } else if ty.is_binary() && segment.size.is_none() && !is_last {
            self.cx
                .report
                .add(
                    Code::UnsizedSegment,
                    segment.mark,
                    "only the last segment of a pattern can take all the rest",
                )
                .hint("give this one a size");
        }
    }

    pub(super) fn check_generator_segments(&mut self, pattern: ExprId) {
        let is_binary =
            |it: &Specifier| matches!(it.name.as_str(), "binary" | "bytes" | "bits" | "bitstring");
        if let Expr::Bits(segments) = &self.nodes[pattern]
            && let Some(last) = segments.last()
            && last.size.is_none()
            && last.specifiers.iter().any(is_binary)
        {
            let title = "a segment in a generator needs a size, or it would take all the rest";
            self.cx.report.add(Code::UnsizedSegment, last.mark, title);
        }
    }
}
