//! Results as JUnit XML, in the dialect that CI servers read.

use std::fmt::Write;
use std::time::Duration;

use super::report::{Outcome, Report, TestResult};

pub(super) fn render(reports: &[Report]) -> String {
    // A run that broke off must not look like a success to a reader of this file alone.
    let broken = |error: &String| TestResult {
        suite: "erlcast".into(),
        name: "run".into(),
        outcome: Outcome::Cancelled,
        duration: Duration::ZERO,
        details: error.clone(),
    };
    let errors: Vec<_> = reports.iter().filter_map(|it| it.error.as_ref()).map(broken).collect();
    let mut results: Vec<_> = reports.iter().flat_map(|it| &it.results).chain(&errors).collect();
    results.sort_by_key(|result| &result.suite);

    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    _ = writeln!(xml, "<testsuites {}>", totals(&results));
    for suite in results.chunk_by(|one, other| one.suite == other.suite) {
        _ = writeln!(xml, "  <testsuite name=\"{}\" {}>", escape(&suite[0].suite), totals(suite));
        for result in suite {
            xml.push_str(&test_case(result));
        }
        xml.push_str("  </testsuite>\n");
    }
    xml + "</testsuites>\n"
}

fn totals(results: &[&TestResult]) -> String {
    let count = |outcome| results.iter().filter(|result| result.outcome == outcome).count();
    let [failures, errors, skipped] =
        [Outcome::Failed, Outcome::Cancelled, Outcome::Skipped].map(count);
    let time: Duration = results.iter().map(|result| result.duration).sum();
    format!(
        r#"tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}" time="{:.3}""#,
        results.len(),
        time.as_secs_f64()
    )
}

fn test_case(result: &TestResult) -> String {
    let (suite, name) = (escape(&result.suite), escape(&result.name));
    let time = result.duration.as_secs_f64();
    let start = format!(r#"    <testcase classname="{suite}" name="{name}" time="{time:.3}""#);
    let element = match result.outcome {
        Outcome::Passed => return start + "/>\n",
        Outcome::Failed => "failure",
        Outcome::Cancelled => "error",
        Outcome::Skipped => "skipped",
    };
    let details = escape(result.details.trim());
    // EUnit puts the stack before the exception, which it marks.
    let exception = details.lines().find_map(|line| line.strip_prefix("**"));
    let exception = exception.filter(|rest| !rest.starts_with('*'));
    let message = exception.or(details.lines().next()).unwrap_or_default();
    format!(
        "{start}>\n      <{element} message=\"{message}\">{details}</{element}>\n    </testcase>\n"
    )
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\t' | '\n' | '\r' => escaped.push(character),
            // XML 1.0 has no way at all to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}
