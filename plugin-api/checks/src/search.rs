//! Regular expressions that are compiled for one search, as each episode's instance must.

use regex::{Error, Regex, RegexBuilder};

pub fn first<'t>(
    pattern: &str,
    ignore_case: bool,
    text: &'t str,
) -> Result<Option<&'t str>, Error> {
    if let Some(regex) = for_ascii(pattern, ignore_case, text) {
        return Ok(regex.find(text).map(|found| found.as_str()));
    }
    let regex = RegexBuilder::new(pattern).case_insensitive(ignore_case).build()?;
    Ok(regex.find(text).map(|found| found.as_str()))
}

/// Of the last match, the first group that took part.
pub fn last_group<'t>(pattern: &str, text: &'t str) -> Result<Option<&'t str>, Error> {
    if let Some(regex) = for_ascii(pattern, false, text) {
        let last = regex.captures_iter(text).last();
        return Ok(last.and_then(|found| Some(found.iter().skip(1).flatten().next()?.as_str())));
    }
    let last = Regex::new(pattern)?.captures_iter(text).last();
    Ok(last.and_then(|found| Some(found.iter().skip(1).flatten().next()?.as_str())))
}

/// Compiling Unicode's classes takes longer than the rest of an episode, and ASCII needs none.
fn for_ascii(pattern: &str, ignore_case: bool, text: &str) -> Option<regex_lite::Regex> {
    // An escape can name a letter beyond ASCII whose other case is within it.
    let has_escape = [r"\x", r"\u", r"\U"].iter().any(|escape| pattern.contains(escape));
    let is_ascii = pattern.is_ascii() && text.is_ascii() && !has_escape;
    let build =
        || regex_lite::RegexBuilder::new(pattern).case_insensitive(ignore_case).build().ok();
    is_ascii.then(build)?
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const ATOMS: [&str; 22] = [
        "a",
        "B",
        "1",
        " ",
        ".",
        r"\d",
        r"\w",
        r"\W",
        r"\s",
        r"\S",
        r"\b",
        "^",
        "$",
        "[^a]",
        "[a-c]",
        r"[^\W\d]",
        r"[\w.-]",
        "[[:upper:]]",
        "[a-z&&[^b]]",
        r"\p{Lu}",
        r"\x{212A}",
        "(?m:$)",
    ];

    fn patterns() -> impl Strategy<Value = String> {
        let atom = prop::sample::select(&ATOMS[..]).prop_map(String::from);
        atom.prop_recursive(3, 12, 2, |inner| {
            let forms = ["<>", "<|>", "(<)>", "(<)?>", "(?:<)+>", "<(>)*", "(<)+?>", "(?i:<)>"];
            (prop::sample::select(forms.to_vec()), inner.clone(), inner)
                .prop_map(|(form, a, b)| form.replace('<', &a).replace('>', &b))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

        #[test]
        fn both_engines_find_the_same(pattern in patterns(), text in "[abABk1. \n\x0b]{0,8}", ignore_case: bool) {
            let full = RegexBuilder::new(&pattern).case_insensitive(ignore_case).build()?;
            prop_assert_eq!(first(&pattern, ignore_case, &text)?, full.find(&text).map(|it| it.as_str()));
            // An empty comment beyond ASCII changes only the engine.
            let beyond = format!("(?x:#é\n){pattern}");
            prop_assert_eq!(last_group(&pattern, &text)?, last_group(&beyond, &text)?);
        }
    }
}
