//! Finds the letter that a reply to a multiple-choice question settles on.

/// What may surround a letter without changing its meaning.
const DECORATION: &str = "()[]{}*_`'\"“”$.:!（）。：";
/// Words that may stand between "answer" and the letter.
const FILLERS: &str = "is be would must should option choice letter therefore thus then clearly \
                       to this the question most likely text textbf mathrm mathbf";
const PRAISE: [&str; 3] = ["correct", "best", "right"];
/// How far from a letter the words that announce it may be.
const REACH_BYTES: usize = 80;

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
    let mentions =
        Vec::from_iter(reply.char_indices().filter_map(|(at, _)| Mention::at(reply, at)));
    if let Some(announced) = mentions.iter().rfind(|mention| mention.is_announced()) {
        return (!announced.has_alternative()).then_some(announced.letter);
    }
    let only = |sign: fn(&Mention) -> bool| {
        let mut letters = mentions.iter().filter(|mention| sign(mention)).map(|m| m.letter);
        let first = letters.next()?;
        letters.all(|other| other.eq_ignore_ascii_case(first)).then_some(first)
    };
    let alone_on_last_line = reply.trim_end().lines().last().and_then(letter);
    only(|mention| mention.is_praised())
        .or(alone_on_last_line)
        .or_else(|| only(|mention| mention.is_bold()))
        .or_else(|| only(|mention| mention.is_label()))
        .or_else(|| only(|mention| mention.is_capital()))
}

fn is_padding(c: char) -> bool {
    c.is_whitespace() || DECORATION.contains(c)
}

/// Chinese and Japanese put no space around a letter, so their characters join nothing.
fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() && c < '\u{2e80}'
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = String> {
    text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty()).map(str::to_ascii_lowercase)
}

/// A letter that stands by itself, is not a word and is not ruled out.
struct Mention<'a> {
    before: &'a str,
    letter: &'a str,
    after: &'a str,
}

impl<'a> Mention<'a> {
    fn at(text: &'a str, at: usize) -> Option<Self> {
        const JOINERS: [char; 4] = ['\'', '’', '.', '-'];
        let letter = text.get(at..=at).filter(|l| l.as_bytes()[0].is_ascii_alphabetic())?;
        let (before, after) = (&text[..at], &text[at + 1..]);
        let joined = before.ends_with(is_in_word)
            || after.starts_with(is_in_word)
            || before.strip_suffix(JOINERS).is_some_and(|b| b.ends_with(is_in_word))
            || after.strip_prefix(JOINERS).is_some_and(|a| a.starts_with(is_in_word));
        if joined {
            return None;
        }
        let before = &before[before.ceil_char_boundary(at.saturating_sub(REACH_BYTES))..];
        let mention =
            Self { before, letter, after: &after[..after.floor_char_boundary(REACH_BYTES)] };
        let is_ruled_out = before.trim_end_matches([' ', '(', '*']).ends_with(" not");
        // A small letter with more after it is a variable or a word, unless it is in brackets.
        let rest_of_line = mention.after.lines().next().unwrap_or_default();
        let is_a_name =
            mention.is_capital() || after.starts_with(')') || rest_of_line.chars().all(is_padding);
        (is_a_name && !is_ruled_out && !mention.is_word()).then_some(mention)
    }

    /// "A good guess" and "I think" name no choice; "A is right" and "it is A since" do.
    fn is_word(&self) -> bool {
        let next = self.after.strip_prefix(' ').and_then(|rest| rest.split(' ').next());
        let Some(next) = next.filter(|word| word.starts_with(char::is_lowercase)) else {
            return false;
        };
        let follows_a_choice = ["is", "or", "and", "because", "since", "seems"].contains(&next);
        let before = self.before.trim_end_matches([' ', '*', '"']);
        let starts_sentence = before.is_empty() || before.ends_with(['.', ':', '!', '?', '\n']);
        !follows_a_choice && (self.letter == "I" || (self.letter == "A" && starts_sentence))
    }

    fn is_capital(&self) -> bool {
        self.letter.as_bytes()[0].is_ascii_uppercase()
    }

    fn is_bold(&self) -> bool {
        self.before.trim_end_matches('(').ends_with("**")
            && self.after.starts_with(['*', '.', ')', ':'])
    }

    /// In brackets, or opening a line.
    fn is_label(&self) -> bool {
        let wrapped = |open, close| self.before.ends_with(open) && self.after.starts_with(close);
        let opens_line = self.before.chars().rev().take_while(|c| *c != '\n').all(is_padding);
        let is_argument = self.before.trim_end_matches('(').ends_with(is_in_word);
        (opens_line && self.after.starts_with(['.', ')', ':']))
            || (wrapped('(', ')') && !is_argument)
            || wrapped('[', ']')
    }

    /// "The answer is B" or "Answer: B", but not "Answer A is wrong" or "an incorrect answer is A".
    fn is_announced(&self) -> bool {
        let sentence = self.before.rsplit(['.', '!', '?']).next().unwrap_or_default();
        let mut back = words(sentence).rev().peekable();
        let (mut previous, mut has_verb) = (String::new(), false);
        while let Some(word) = back.next() {
            let is_praise = PRAISE.contains(&&*word) && ["option", "choice"].contains(&&*previous);
            if is_praise || word == "answer" || word == "boxed" {
                let gap = &sentence[sentence.to_ascii_lowercase().rfind(&word).unwrap_or(0)..];
                let is_rejected =
                    back.peek().is_some_and(|word| word == "incorrect" || word == "wrong");
                return !is_rejected
                    && (has_verb || gap.contains([':', '：', '=', '-', '–', '>', '{']));
            }
            if !FILLERS.split_whitespace().any(|filler| filler == word) {
                return false;
            }
            has_verb |= word == "is" || word == "be";
            previous = word;
        }
        false
    }

    /// "B is correct" or "B is the best answer".
    fn is_praised(&self) -> bool {
        let rest = self.after.trim_start_matches([')', '*']).strip_prefix(" is ");
        let next = rest.and_then(|rest| words(rest).find(|word| word != "the"));
        next.is_some_and(|word| PRAISE.contains(&&*word) || word == "answer")
    }

    fn has_alternative(&self) -> bool {
        let rest = self.after.trim_start_matches([')', '*', ' ']);
        let other = ["or ", "and ", "/", ","].iter().find_map(|joint| rest.strip_prefix(joint));
        let other = other.and_then(|other| Mention::at(other.trim_start_matches(is_padding), 0));
        other.is_some_and(|other| other.is_capital() && !other.after.starts_with(" is "))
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
            ("Answer: A Paris", "A"),
            ("The answer is A since water boils", "A"),
            ("Answer: A. On reflection the answer is option E", "E"),
            ("The answer is a number, so C", "C"),
            ("The answer is b.", "b"),
            ("f(x) grows, e.g. in the U.S., so B", "B"),
            ("答案是B。", "B"),
            ("Réponse : B", "B"),
            ("The correct answer is B. Answer choice A is wrong because it is small.", "B"),
            ("**Answer: B**\n- Answer A: too small\n- Answer D: too large", "B"),
            ("The answer is B. An incorrect option is D.", "B"),
            ("The answer is B, C is too large.", "B"),
            ("The answer is B, since $\\boxed{x = 5}$", "B"),
            ("D) The answer is $e^2$", "D"),
        ] {
            assert_eq!(chosen(reply), Some(letter), "{reply}");
        }
    }

    #[test]
    fn an_ending_decides_after_every_option_was_weighed() {
        for ending in [
            "B",
            "The answer is: **B**",
            "B is the correct answer.",
            "So option B is correct.",
            "The best option is B.",
            "The answer to this question is B.",
            "The answer is, therefore, B.",
            "Final Answer - B",
            "Answer: Option B",
            "**B. 4**",
            "<answer>B</answer>",
            "$\\boxed{\\textbf{(B) }12}$",
            "\\boxed{\\mathrm{B}}",
        ] {
            let reply = format!("(A) is too small.\n(B) may fit.\n(C) is too large.\n\n{ending}");
            assert_eq!(chosen(&reply), Some("B"), "{ending}");
        }
    }

    #[test]
    fn hedging_chooses_nothing() {
        for reply in [
            "",
            "A cat sat.",
            "I don't know",
            "(A) or (B)",
            "The answer is A or B",
            "The answer is A, B, C or D.",
            "Answer: (A), (B)",
            "The answer is not A.",
            "A. x\nB. y z",
            "Désolé, je ne sais pas.",
            "Aún no lo sé.",
        ] {
            assert_eq!(chosen(reply), None, "{reply}");
        }
    }
}
