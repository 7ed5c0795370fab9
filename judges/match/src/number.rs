//! Finds numbers as people and models write them, and compares them exactly.

/// Ways to group thousands: plain, LaTeX, and the thin and no-break spaces.
const GROUP_MARKS: [&str; 7] = [",\\!", ",", "{,}", "\\,", "\u{2009}", "\u{202f}", "\u{a0}"];
const CURRENCIES: [&str; 6] = ["\\$", "$", "€", "£", "¥", "₹"];
const FRACTION_COMMANDS: [&str; 3] = ["\\frac", "\\dfrac", "\\tfrac"];

#[derive(Debug)]
pub struct Number<'a> {
    pub text: &'a str,
    negative: bool,
    numerator: Decimal,
    denominator: Decimal,
}

/// `digits` × 10^`exponent`, with no zeros at either end. Floats would merge long numbers.
#[derive(Debug, PartialEq, Clone)]
struct Decimal {
    digits: String,
    exponent: i64,
}

impl Decimal {
    fn new(digits: &str, exponent: i64) -> Self {
        let significant = digits.trim_end_matches('0');
        let exponent = exponent + (digits.len() - significant.len()) as i64;
        let digits = significant.trim_start_matches('0').to_owned();
        Self { exponent: if digits.is_empty() { 0 } else { exponent }, digits }
    }

    fn integer(&self) -> Option<u64> {
        self.digits
            .parse::<u64>()
            .ok()?
            .checked_mul(10u64.checked_pow(self.exponent.try_into().ok()?)?)
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let value = |d: &Self| if d.digits.is_empty() { Some(0) } else { d.digits.parse().ok() };
        let product = u128::checked_mul(value(self)?, value(other)?)?;
        Some(Self::new(&product.to_string(), self.exponent + other.exponent))
    }
}

impl Number<'_> {
    fn new(numerator: Decimal, denominator: Decimal) -> Self {
        Self { text: "", negative: false, numerator, denominator }
    }

    /// Not so for `1/0`, or for a part of an expression.
    pub fn has_value(&self) -> bool {
        !self.denominator.digits.is_empty()
    }
}

impl PartialEq for Number<'_> {
    fn eq(&self, other: &Self) -> bool {
        if !self.has_value() || !other.has_value() {
            return false;
        }
        let same_size = if self.denominator == other.denominator {
            self.numerator == other.numerator
        } else {
            let left = self.numerator.times(&other.denominator);
            left.is_some() && left == other.numerator.times(&self.denominator)
        };
        same_size && (self.negative == other.negative || self.numerator.digits.is_empty())
    }
}

/// Whether a bare number such as `3,5` or `1.250,50` would be misread as its last digits.
pub fn has_decimal_comma(text: &str) -> bool {
    let text = text.trim().trim_start_matches(['-', '−']);
    text.rsplit_once(',').is_some_and(|(whole, rest)| {
        let digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        whole.split('.').all(digits) && digits(rest) && (rest.len() != 3 || whole == "0")
    })
}

pub fn last(text: &str) -> Option<Number<'_>> {
    let mut found = None;
    let mut at = 0;
    while let Some(next) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        match read_number(before, rest) {
            Some(number) => {
                at += number.text.len();
                if !is_part_of_name(before, number.text) {
                    found = Some(number);
                }
            }
            None => at += next.len_utf8(),
        }
    }
    found
}

/// The 2 of `cm^2` or `CO2` is part of a name.
fn is_part_of_name(before: &str, number: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let base = before.strip_suffix('^').or_else(|| before.strip_suffix("^{"));
    base.is_some_and(|base| base.trim_end_matches('}').ends_with(is_letter))
        || (number.len() == 1 && before.ends_with(is_letter) && !ends_with_command(before))
}

fn ends_with_command(text: &str) -> bool {
    let rest = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    rest.len() < text.len() && rest.ends_with('\\')
}

fn read_number<'a>(before: &str, text: &'a str) -> Option<Number<'a>> {
    // In `5-8` and `COVID-19` the dash is no sign, and in `no.5` the point starts no fraction.
    let follows_word =
        || before.ends_with(|c: char| c.is_ascii_alphanumeric()) && !ends_with_command(before);
    let is_dash =
        text.starts_with(['-', '−', '–']) && (follows_word() || before.ends_with([')', '-']));
    let is_full_stop = text.starts_with('.') && (follows_word() || before.ends_with([')', '.']));
    if is_dash || is_full_stop {
        return None;
    }
    let mut cursor = Cursor(text);
    let negative = cursor.eat(&["-", "−", "–"]);
    if negative {
        // At the start of a line, a dash and a space are a bullet.
        _ = before.ends_with(['{', '=']) && cursor.eat(&[" "]);
        cursor.eat(&CURRENCIES);
    }
    let mut number = cursor.attempt(Cursor::fraction).or_else(|| cursor.mixed_number())?;
    number.negative ^= negative;
    number.text = &text[..text.len() - cursor.0.len()];
    // The 2 of `\sqrt{2}`, `3^2` or `\frac{\pi}{2}` is not the value that was written.
    let is_operand =
        ["\\sqrt", "√", "^"].iter().any(|sign| before.trim_end_matches(['{', '(']).ends_with(sign));
    if is_operand || before.ends_with("}{") {
        number.denominator = Decimal::new("0", 0);
    }
    Some(number)
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, options: &[&str]) -> bool {
        let rest = options.iter().find_map(|option| self.0.strip_prefix(option));
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    /// Moves on only if `read` finds something.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = read(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    fn digits(&mut self) -> Option<&'a str> {
        let (digits, rest) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        (!digits.is_empty()).then_some(digits)
    }

    /// `1/2`, `\frac{1}{2}` or `\frac12`.
    fn fraction(&mut self) -> Option<Number<'a>> {
        if !self.eat(&FRACTION_COMMANDS) {
            let numerator = self.decimal()?;
            return Some(Number::new(numerator, self.eat(&["/"]).then(|| self.decimal())??));
        }
        let negative = self.0.starts_with("{-");
        let mut part = || {
            if self.eat(&["{-", "{"]) {
                return self.decimal().filter(|_| self.eat(&["}"]));
            }
            let digit = self.0.get(..1).filter(|digit| digit.as_bytes()[0].is_ascii_digit())?;
            self.0 = &self.0[1..];
            Some(Decimal::new(digit, 0))
        };
        Some(Number { negative, ..Number::new(part()?, part()?) })
    }

    /// A decimal, with the proper fraction that follows it in `2 1/2`.
    fn mixed_number(&mut self) -> Option<Number<'a>> {
        let whole = self.decimal()?;
        let mixed = self.attempt(|c| {
            c.eat(&[" "]);
            let part = c.fraction().filter(|part| !part.negative)?;
            let (above, below) = (part.numerator.integer()?, part.denominator.integer()?);
            let sum = whole
                .integer()?
                .checked_mul(below)?
                .checked_add(above)
                .filter(|_| above < below)?;
            Some(Number::new(Decimal::new(&sum.to_string(), 0), part.denominator))
        });
        Some(mixed.unwrap_or_else(|| Number::new(whole, Decimal::new("1", 0))))
    }

    fn decimal(&mut self) -> Option<Decimal> {
        let mut digits = self.digits().unwrap_or_default().to_owned();
        let points = if digits == "0" { &[".", ","][..] } else { &["."] };
        if (1..=3).contains(&digits.len()) && digits != "0" {
            digits += &self.groups(&GROUP_MARKS);
            // A plain space may just as well part two numbers, unless no number reads like that.
            let is_grouping = |groups: &String| groups.len() > 3 || groups.starts_with('0');
            digits +=
                &self.attempt(|c| Some(c.groups(&[" "])).filter(is_grouping)).unwrap_or_default();
        }
        let decimals = self.attempt(|c| c.eat(points).then(|| c.digits())?).unwrap_or_default();
        digits += decimals;
        if digits.is_empty() {
            return None;
        }
        let power = self.attempt(|c| c.eat(&["e", "E"]).then(|| c.power())?);
        let power = power.or_else(|| self.attempt(Self::times_power_of_ten)).unwrap_or(0);
        Some(Decimal::new(&digits, i64::from(power) - decimals.len() as i64))
    }

    fn groups(&mut self, marks: &[&str]) -> String {
        let group =
            |c: &mut Self| c.eat(marks).then(|| c.digits())?.filter(|digits| digits.len() == 3);
        std::iter::from_fn(|| self.attempt(group)).collect()
    }

    fn times_power_of_ten(&mut self) -> Option<i32> {
        self.eat(&[" "]);
        self.eat(&["\\times", "\\cdot", "×", "x", "*"]).then_some(())?;
        self.eat(&[" "]);
        self.eat(&["10^{", "10^"]).then(|| self.power())?
    }

    fn power(&mut self) -> Option<i32> {
        let sign = if !self.eat(&["+"]) && self.eat(&["-"]) { -1 } else { 1 };
        Some(sign * self.digits()?.parse::<i32>().ok()?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn spellings_of_one_number_agree() {
        for (reply, target) in [
            ("1{,}250", "1250"),
            ("1\\,250 cm^2", "1,250"),
            ("-$5.50", "-5.5"),
            ("$-5", "−5"),
            ("pages 5-8", "8"),
            ("- 8", "8"),
            ("about .5", "0.50"),
            ("so...5", "5"),
            ("\\boxed{\\frac{1}{2}}", "0.5"),
            ("2/6", "1/3"),
            ("1e3", "1,000"),
            ("1, 2,3", "3"),
            ("In 2020,100 came", "100"),
            ("$15/hour", "15"),
            ("答案是36。", "36"),
            ("-0", "0.0"),
            ("2 1/2", "2.5"),
            ("-2\\frac{1}{2}", "-2.5"),
            ("\\frac12", "0.5"),
            ("\\frac{-3}{4}", "-0.75"),
            ("5 \\times 10^{3}", "5000"),
            ("\\approx-8", "-8"),
            ("So...-8", "-8"),
            ("\\boxed{- 5}", "-5"),
            ("1 000 000", "1000000"),
            ("room 12 345", "345"),
            ("44 g of CO2", "44"),
            ("0,125", "0.125"),
        ] {
            assert_eq!(last(reply).unwrap(), last(target).unwrap(), "{reply}");
        }
    }

    #[test]
    fn different_numbers_do_not() {
        for (reply, target) in [
            ("1/2", "2"),
            ("0/0", "42"),
            ("1/0", "1/0"),
            ("3\\sqrt{2}", "2"),
            ("\\frac{\\pi}{2}", "2"),
            ("2^10", "10"),
            ("1,250", "250"),
            ("0.36", "36"),
            ("360", "36"),
            ("12345678901234567890", "12345678901234567891"),
        ] {
            assert_ne!(last(reply).unwrap(), last(target).unwrap(), "{reply}");
        }
    }

    #[test]
    fn a_decimal_comma_is_noticed() {
        assert!(["3,5", "1.250,50", "-0,125"].into_iter().all(has_decimal_comma));
        assert!(!["1,250", "1,250.5", "first 3,5"].into_iter().any(has_decimal_comma));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_last_integer_is_found_after_any_text(noise in "[0-9a-z,./^{}$é −-]{0,30}", a: i64, b: i64) {
            let (reply, target) = (format!("{noise} is {a}."), b.to_string());
            let own = a.to_string();
            prop_assert_eq!(last(&reply), last(&own));
            prop_assert_eq!(last(&reply) == last(&target), a == b);
        }
    }
}
