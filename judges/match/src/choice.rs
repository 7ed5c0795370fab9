//! Finds the letter that a reply to a multiple-choice question settles on.

/// What may surround a letter without changing its meaning.
const DECORATION: &str = "()[]{}*_`'\"“”$.:!（）。：";
/// Words that may stand between "answer" and the letter.
const FILLERS: [&str; 10] =
    ["is", "be", "would", "must", "should", "option", "choice", "therefore", "letter", "\\text"];
const ANNOUNCEMENTS: [&str; 4] = ["answer", "\\boxed", "correct option", "correct choice"];

/// The letter, if the text is nothing else.
pub fn letter(text: &str) -> Option<&str> {
    let bare = text.trim_matches(is_padding);
    matches!(bare.as_bytes(), [byte] if byte.is_ascii_alphabetic()).then_some(bare)
}

/// Tries the clearest signs first. A reply that offers several letters alike has chosen none.
pub fn chosen(reply: &str) -> Option<&str> {
    if let Some(letter) = letter(reply) {
        return Some(letter);
    }
    let mentions: Vec<_> =
        reply.char_indices().filter_map(|(at, _)| Mention::at(reply, at)).collect();
    if let Some(announced) = mentions.iter().rfind(|mention| mention.is_announced()) {
        return (!announced.has_alternative()).then_some(announced.letter);
    }
    let alone_on_last_line = reply.trim_end().lines().last().and_then(letter);
    alone_on_last_line
        .or_else(|| only(mentions.iter().filter(|mention| mention.is_marked())))
        .or_else(|| only(mentions.iter().filter(|mention| mention.is_capital())))
}

fn only<'a: 'b, 'b>(mut mentions: impl Iterator<Item = &'b Mention<'a>>) -> Option<&'a str> {
    let first = mentions.next()?.letter;
    mentions.all(|other| other.letter.eq_ignore_ascii_case(first)).then_some(first)
}

fn is_padding(c: char) -> bool {
    c.is_whitespace() || DECORATION.contains(c)
}

/// A letter that stands by itself and is not a word.
struct Mention<'a> {
    before: &'a str,
    letter: &'a str,
    after: &'a str,
}

impl<'a> Mention<'a> {
    fn at(text: &'a str, at: usize) -> Option<Self> {
        let letter = text.get(at..=at).filter(|l| l.as_bytes()[0].is_ascii_alphabetic())?;
        let (before, after) = (&text[..at], &text[at + 1..]);
        let in_word = |c: char| c.is_ascii_alphanumeric();
        let joined = before.ends_with(in_word)
            || after.starts_with(in_word)
            || before.strip_suffix(['\'', '’', '.', '-']).is_some_and(|b| b.ends_with(in_word))
            || after.strip_prefix(['\'', '’', '.', '-']).is_some_and(|a| a.starts_with(in_word));
        let mention = Self { before, letter, after };
        (!joined && !mention.is_word()).then_some(mention)
    }

    /// "A good guess" and "I think" name no choice; "A is right" and "it is A since" do.
    fn is_word(&self) -> bool {
        let next = self.after.strip_prefix(' ').and_then(|rest| rest.split(' ').next());
        let Some(next) = next.filter(|word| word.starts_with(char::is_alphanumeric)) else {
            return false;
        };
        let follows_a_choice = ["is", "or", "and", "because", "since", "seems"].contains(&next);
        let before = self.before.trim_end_matches([' ', '*', '"']);
        let starts_sentence = before.is_empty() || before.ends_with(['.', ':', '!', '?', '\n']);
        match self.letter {
            "a" | "I" => !follows_a_choice,
            "A" => starts_sentence && !follows_a_choice,
            _ => false,
        }
    }

    fn is_capital(&self) -> bool {
        self.letter.as_bytes()[0].is_ascii_uppercase()
    }

    /// In brackets or bold, or the label that opens a line.
    fn is_marked(&self) -> bool {
        let wrapped = |open, close| self.before.ends_with(open) && self.after.starts_with(close);
        let mut on_its_line = self.before.chars().rev().take_while(|c| *c != '\n');
        let opens = on_its_line.all(is_padding) && self.after.starts_with(['.', ')', ':']);
        let is_argument = self.before.trim_end_matches('(').ends_with(char::is_alphanumeric);
        opens || (wrapped("(", ")") && !is_argument) || wrapped("[", "]") || wrapped("**", "**")
    }

    fn is_announced(&self) -> bool {
        let strip = |text: &'a str, words: &[&str]| {
            words.iter().find_map(|word| {
                let (rest, end) = text.split_at_checked(text.len().checked_sub(word.len())?)?;
                end.eq_ignore_ascii_case(word).then_some(rest)
            })
        };
        let trim = |text: &'a str| text.trim_end_matches(|c| c != '.' && is_padding(c));
        let mut before = trim(self.before);
        while strip(before, &ANNOUNCEMENTS).is_none() {
            let Some(rest) = strip(before, &FILLERS) else { return false };
            before = trim(rest);
        }
        true
    }

    fn has_alternative(&self) -> bool {
        let rest = self.after.trim_start_matches([')', '*', ' ']);
        let other = ["or ", "and ", "/"].iter().find_map(|joint| rest.strip_prefix(joint));
        other.is_some_and(|other| {
            let other = other.trim_start_matches(is_padding);
            Mention::at(other, 0).is_some_and(|mention| mention.is_capital())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::chosen;

    #[test]
    fn the_settled_letter_is_found() {
        for (reply, letter) in [
            ("b", "b"),
            ("**B.**", "B"),
            ("B. Paris, not A", "B"),
            ("A good guess is (B).", "B"),
            ("I think it's C", "C"),
            ("(A) is wrong and (C) too. The answer is: **D**", "D"),
            ("The answer is A since water boils", "A"),
            ("Answer: A. On reflection the answer is option E", "E"),
            ("The answer is a number, so C", "C"),
            ("A is too small and B too large.\n\nC", "C"),
            ("$\\boxed{\\text{J}}$", "J"),
            ("f(x) grows, e.g. in the U.S., so B", "B"),
            ("答案是B。", "B"),
        ] {
            assert_eq!(chosen(reply), Some(letter), "{reply}");
        }
    }

    #[test]
    fn hedging_chooses_nothing() {
        for reply in
            ["", "A cat sat.", "I don't know", "(A) or (B)", "The answer is A or B", "A. x\nB. y z"]
        {
            assert_eq!(chosen(reply), None, "{reply}");
        }
    }
}
