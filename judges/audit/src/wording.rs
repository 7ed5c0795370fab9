//! Compares text in any script, whatever its typography.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// What every kind of quotation mark and apostrophe folds to.
pub const QUOTE_MARK: char = '"';

/// In lower case, with one form of each letter and mark, and none that cannot be seen.
pub fn plain(text: &str) -> String {
    let simplified = text.nfkc().flat_map(char::to_lowercase).filter_map(|c| match c {
        '\'' | '‘'..='‟' | '«' | '»' | '‹' | '›' | '「'..='』' | '〝'..='〟' => {
            Some(QUOTE_MARK)
        }
        '‐'..='―' | '−' => Some('-'),
        '。' => Some('.'),
        '、' => Some(','),
        'ς' => Some('σ'),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => None,
        _ => Some(c),
    });
    simplified.collect()
}

/// [`plain`], and with no white space, which models add to Chinese and drop from it freely.
pub fn fold(text: &str) -> String {
    plain(text).split_whitespace().collect()
}

/// [`fold`], and without Markdown's emphasis, which a model that quotes leaves out or adds.
pub fn quotable(text: &str) -> String {
    fold(text).replace(['*', '_', '`', '~'], "")
}

/// The words of the [`plain`] text. Each Chinese character is one.
pub fn words(text: &str) -> Vec<String> {
    plain(text).unicode_words().map(String::from).collect()
}

/// For text from a model or a record, which must not break a report's layout.
pub fn one_line(text: &str) -> String {
    let parts = text.split(|c: char| c.is_whitespace() || c.is_control());
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join(" ")
}

pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
