//! Finds numbers as people and models write them, and compares them exactly.

/// Ways to group thousands: plain, LaTeX, and the thin and no-break spaces.
const GROUP_MARKS: [&str; 7] = [",\\!", ",", "{,}", "\\,", "\u{2009}", "\u{202f}", "\u{a0}"];
const CURRENCIES: [&str; 6] = ["\\$", "$", "€", "£", "¥", "₹"];
const FRACTION_COMMANDS: [&str; 3] = ["\\frac{", "\\dfrac{", "\\tfrac{"];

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

    fn times(&self, other: &Self) -> Option<Self> {
        let value = |d: &Self| if d.digits.is_empty() { Some(0) } else { d.digits.parse().ok() };
        let product = u128::checked_mul(value(self)?, value(other)?)?;
        Some(Self::new(&product.to_string(), self.exponent + other.exponent))
    }
}

impl PartialEq for Number<'_> {
    fn eq(&self, other: &Self) -> bool {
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
                if !is_power_of_unit(before) {
                    found = Some(number);
                }
            }
            None => at += next.len_utf8(),
        }
    }
    found
}

/// The 2 of `cm^2` is part of the unit.
fn is_power_of_unit(before: &str) -> bool {
    let base = before.strip_suffix('^').or_else(|| before.strip_suffix("^{"));
    base.is_some_and(|b| b.trim_end_matches('}').ends_with(|c: char| c.is_ascii_alphabetic()))
}

fn read_number<'a>(before: &str, text: &'a str) -> Option<Number<'a>> {
    // In `5-8` and `COVID-19` the dash is no sign, and in `no.5` the point starts no fraction.
    let attached = before.ends_with(|c: char| c.is_ascii_alphanumeric() || ").-".contains(c));
    if attached && text.starts_with(['-', '−', '–', '.']) {
        return None;
    }
    let mut cursor = Cursor(text);
    let mut negative = cursor.eat(&["-", "−", "–"]);
    if negative {
        cursor.eat(&CURRENCIES);
    }
    let (numerator, denominator) = if cursor.eat(&FRACTION_COMMANDS) {
        negative ^= cursor.eat(&["-"]);
        let numerator = cursor.decimal()?;
        let denominator = cursor.eat(&["}{"]).then(|| cursor.decimal())??;
        cursor.eat(&["}"]).then_some((numerator, denominator))?
    } else {
        let numerator = cursor.decimal()?;
        let denominator = cursor.attempt(|c| c.eat(&["/"]).then(|| c.decimal())?);
        (numerator, denominator.unwrap_or_else(|| Decimal::new("1", 0)))
    };
    Some(Number { text: &text[..text.len() - cursor.0.len()], negative, numerator, denominator })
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

    fn decimal(&mut self) -> Option<Decimal> {
        let mut digits = self.digits().unwrap_or_default().to_owned();
        if (1..=3).contains(&digits.len()) {
            let group = |c: &mut Self| c.eat(&GROUP_MARKS).then(|| c.digits())?;
            while let Some(three) = self.attempt(|c| group(c).filter(|digits| digits.len() == 3)) {
                digits += three;
            }
        }
        let decimals = self.attempt(|c| c.eat(&["."]).then(|| c.digits())?).unwrap_or_default();
        digits += decimals;
        if digits.is_empty() {
            return None;
        }
        let power = self.attempt(|c| c.eat(&["e", "E"]).then(|| c.power())?).unwrap_or(0);
        Some(Decimal::new(&digits, i64::from(power) - decimals.len() as i64))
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
        ] {
            assert_eq!(last(reply).unwrap(), last(target).unwrap(), "{reply}");
        }
    }

    #[test]
    fn different_numbers_do_not() {
        for (reply, target) in [
            ("1/2", "2"),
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
