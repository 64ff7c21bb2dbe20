//! Floats as text.

use smallvec::SmallVec;

/// The text of a float.
pub(crate) type Text = SmallVec<[u8; 32]>;

/// The most bytes in such a text.
const LENGTH_LIMIT: usize = 255;
/// From here on, not every integer is a float.
const EXACT_LIMIT: f64 = (1u64 << 53) as f64;

/// The fewest digits that read back as `value`, with an exponent only if that is shorter.
pub(crate) fn shortest(value: f64) -> Text {
    let mut buffer = ryu::Buffer::new();
    let printed = buffer.format_finite(value);
    // Only zeros, before or after the digits, can make the form with an exponent shorter.
    if value == 0.0 || ((0.01..EXACT_LIMIT).contains(&value.abs()) && !printed.ends_with("0.0")) {
        return Text::from_slice(printed.as_bytes());
    }
    let mut text = sign(value);
    let (digits, exponent) = significant_digits(printed.trim_start_matches('-'));
    let count = digits.len() as i32;
    let exponent_len = i32::from(exponent < 0) + exponent.unsigned_abs().max(1).ilog10() as i32 + 1;
    let scientific_len = count.max(2) + 2 + exponent_len;
    let plain_len = if exponent < 0 { count + 1 - exponent } else { count.max(exponent + 2) + 1 };
    let point = |text: &mut Text, whole: usize| {
        let (before, after) = digits.split_at(whole.min(digits.len()));
        text.extend_from_slice(before);
        text.extend(std::iter::repeat_n(b'0', whole - before.len()));
        text.push(b'.');
        text.extend_from_slice(if after.is_empty() { b"0" } else { after });
    };
    if scientific_len < plain_len || value.abs() >= EXACT_LIMIT {
        point(&mut text, 1);
        text.extend_from_slice(if exponent < 0 { b"e-" } else { b"e" });
        push_digits(&mut text, exponent.unsigned_abs().into(), 1);
    } else if exponent < 0 {
        text.extend_from_slice(b"0.");
        text.extend(std::iter::repeat_n(b'0', (-exponent - 1) as usize));
        text.extend_from_slice(&digits);
    } else {
        point(&mut text, exponent as usize + 1);
    }
    text
}

/// The significant digits of a positive float's text, and the power of ten of the first.
fn significant_digits(printed: &str) -> (Text, i32) {
    let (mantissa, exponent) = printed.split_once('e').unwrap_or((printed, "0"));
    let whole = mantissa.bytes().take_while(|&byte| byte != b'.').count();
    let all = || mantissa.bytes().filter(|&byte| byte != b'.');
    let zeros = all().take_while(|&byte| byte == b'0').count();
    let mut digits: Text = all().skip(zeros).collect();
    while digits.last() == Some(&b'0') {
        digits.pop();
    }
    (digits, exponent.parse().unwrap_or(0) + whole as i32 - 1 - zeros as i32)
}

/// `value` as C's `%.*e` prints it, unless that is too long.
pub(crate) fn scientific(value: f64, decimals: usize) -> Option<Text> {
    let printed = (decimals <= LENGTH_LIMIT).then(|| format!("{value:.decimals$e}"))?;
    let (mantissa, exponent) = printed.split_once('e')?;
    let mut text = Text::from_slice(mantissa.as_bytes());
    text.extend_from_slice(if exponent.starts_with('-') { b"e-" } else { b"e+" });
    push_digits(&mut text, exponent.trim_start_matches('-').parse().ok()?, 2);
    (text.len() <= LENGTH_LIMIT).then_some(text)
}

/// `value` with so many decimals, unless that is too long. `compact` drops zeros at the end.
pub(crate) fn fixed(value: f64, decimals: usize, compact: bool) -> Option<Text> {
    let (mut text, size) = (sign(value), value.abs());
    let is_exact = decimals > 18 || size > EXACT_LIMIT;
    if is_exact {
        text.extend((decimals <= LENGTH_LIMIT).then(|| format!("{size:.decimals$}"))?.bytes());
    } else {
        // OTP scales the fraction as a float and rounds halves up, so 0.125 gives "0.13".
        let scale = 10u64.pow(decimals as u32);
        let fraction = (size.fract() * scale as f64).round() as u64;
        push_digits(&mut text, size as u64 + fraction / scale, 1);
        if decimals > 0 {
            text.push(b'.');
            push_digits(&mut text, fraction % scale, decimals);
        }
    }
    if text.len() > LENGTH_LIMIT {
        return None;
    }
    // As on OTP, float_to_list(1.0e20, [{decimals, 0}, compact]) is "1".
    while compact && (is_exact || decimals > 0) && text.ends_with(b"0") && !text.ends_with(b".0") {
        text.pop();
    }
    Some(text)
}

fn sign(value: f64) -> Text {
    Text::from_slice(if value.is_sign_negative() { b"-" } else { b"" })
}

/// Adds `value` in at least `width` digits.
fn push_digits(text: &mut Text, mut value: u64, width: usize) {
    let start = text.len();
    while value > 0 || text.len() - start < width {
        text.push(b'0' + (value % 10) as u8);
        value /= 10;
    }
    text[start..].reverse();
}

/// The float that `text` starts with, and its length. A comma may stand for the point.
pub(crate) fn parse(text: &[u8]) -> Option<(f64, usize)> {
    let skip_sign = |at: usize| at + usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let skip_digits = |at: usize| {
        let count = text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };
    let point =
        skip_digits(skip_sign(0)).filter(|&at| matches!(text.get(at), Some(b'.' | b',')))?;
    let mut end = skip_digits(point + 1)?;
    if matches!(text.get(end), Some(b'e' | b'E')) {
        end = skip_digits(skip_sign(end + 1)).unwrap_or(end);
    }
    let number = str::from_utf8(&text[..end]).ok()?;
    let value: f64 = match text[point] {
        b'.' => number.parse().ok()?,
        _ => number.replace(',', ".").parse().ok()?,
    };
    value.is_finite().then_some((value, end))
}

#[cfg(test)]
mod tests {
    use proptest::num::f64::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn text_reads_back(value in prop_oneof![
            POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO,
            (-9999..9999, -9..20).prop_map(|(digits, power)| f64::from(digits) * 10f64.powi(power)),
        ]) {
            for text in [super::shortest(value), super::scientific(value, 20).unwrap()] {
                let (parsed, len) = super::parse(&text).unwrap();
                prop_assert_eq!((parsed.to_bits(), len), (value.to_bits(), text.len()));
            }
        }
    }
}
