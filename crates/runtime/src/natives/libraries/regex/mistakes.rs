//! Where a pattern's syntax error is said to be.
//!
//! OTP has PCRE2 10.47, which points after the character at fault. pcre2-sys 0.2.10 has 10.46, which
//! often points before it. `edges/regex_error_position` shows whether this is still needed.

use pcre2_sys::*;

/// The position that 10.47 gives, for the `error` that 10.46 has found `at` a position.
pub(super) fn position(source: &[u8], is_unicode: bool, error: u32, at: usize) -> usize {
    let Some((before, rest)) = source.split_at_checked(at) else { return at };
    let Some(&next) = rest.first() else { return at };
    let is_after_escape = || before.iter().rfind(|byte| !byte.is_ascii_digit()) == Some(&b'\\');
    let is_early = match error {
        PCRE2_ERROR_POSIX_CLASS_NOT_IN_CLASS | PCRE2_ERROR_POSIX_NO_SUPPORT_COLLATING => {
            return at + posix_class_size(rest).unwrap_or(0);
        }
        PCRE2_ERROR_BAD_SUBPATTERN_REFERENCE => next.is_ascii_digit() && is_after_escape(),
        PCRE2_ERROR_UNMATCHED_CLOSING_PARENTHESIS => next == b')',
        PCRE2_ERROR_UNSUPPORTED_ESCAPE_SEQUENCE => before.ends_with(b"\\N"),
        PCRE2_ERROR_BACKSLASH_O_MISSING_BRACE => rest == b"o" && before.ends_with(b"\\"),
        PCRE2_ERROR_ALPHA_ASSERTION_UNKNOWN
        | PCRE2_ERROR_BACKSLASH_C_SYNTAX
        | PCRE2_ERROR_CALLOUT_BAD_STRING_DELIMITER
        | PCRE2_ERROR_CLASS_RANGE_ORDER
        | PCRE2_ERROR_CONDITION_ASSERTION_EXPECTED
        | PCRE2_ERROR_ESCAPE_INVALID_IN_CLASS
        | PCRE2_ERROR_INVALID_AFTER_PARENS_QUERY
        | PCRE2_ERROR_INVALID_HEXADECIMAL
        | PCRE2_ERROR_INVALID_HYPHEN_IN_OPTIONS
        | PCRE2_ERROR_INVALID_OCTAL
        | PCRE2_ERROR_INVALID_SUBPATTERN_NAME
        | PCRE2_ERROR_QUANTIFIER_INVALID
        | PCRE2_ERROR_UNKNOWN_ESCAPE
        | PCRE2_ERROR_UNRECOGNIZED_AFTER_QUERY_P
        | PCRE2_ERROR_VERSION_CONDITION_SYNTAX => true,
        _ => false,
    };
    match is_early {
        true if is_unicode => at + (next.leading_ones() as usize).max(1),
        true => at + 1,
        false => at,
    }
}

/// The size of the `[:name:]` or `[.name.]` that `text` starts with.
fn posix_class_size(text: &[u8]) -> Option<usize> {
    let (&[b'[', mark], inside) = text.split_first_chunk()? else { return None };
    Some(4 + inside.windows(2).position(|pair| pair == [mark, b']'])?)
}
