//! Splits text into words, also where the script puts no spaces between them.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const ARTICLES: [&str; 3] = ["a", "an", "the"];

/// What lies between spaces, if it has a letter or a digit. Each Chinese or Japanese character
/// is a word, since telling where their words end takes a dictionary.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split_whitespace().flat_map(|run| run.split_inclusive(is_han_or_kana));
    let parts = pieces.flat_map(|piece| {
        let (before, character) = piece.split_at(piece.find(is_han_or_kana).unwrap_or(0));
        [before, character]
    });
    parts.filter(|part| part.chars().any(char::is_alphanumeric))
}

/// The words as SQuAD compares them: in lower case, with no punctuation and no English articles.
pub fn tokens(text: &str) -> Vec<String> {
    let is_kept = |c: &char| c.is_alphanumeric() || c.is_whitespace() || is_combining_mark(*c);
    // Punctuation such as `、` and `—` has no space beside it, so dropping it would join words.
    let parts_words = |c: char| !c.is_ascii() && c != '’' && !is_kept(&c);
    let plain = String::from_iter(text.replace(parts_words, " ").nfkc().filter(is_kept));
    let plain = plain.to_lowercase();
    split(&plain).filter(|word| !ARTICLES.contains(word)).map(String::from).collect()
}

fn is_han_or_kana(c: char) -> bool {
    matches!(c,
        '\u{3005}'..='\u{3007}'
        | '\u{3040}'..='\u{30ff}'
        | '\u{31f0}'..='\u{31ff}'
        | '\u{3400}'..='\u{4dbf}'
        | '\u{4e00}'..='\u{9fff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ff9d}'
        | '\u{20000}'..='\u{3ffff}'
    )
}
