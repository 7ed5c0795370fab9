//! A Markdown table that is printed whole before any of its checks can fail.

pub struct Table {
    text: String,
    misses: Vec<String>,
}

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        let rule = "---|".repeat(headings.len());
        Self { text: format!("| {} |\n|{rule}\n", headings.join(" | ")), misses: Vec::new() }
    }

    /// `is_as_claimed` is whether the row bears out what the docs say of it.
    pub fn row(&mut self, name: &str, shares: &[Option<f64>], is_as_claimed: bool) {
        let cell =
            |share: &Option<f64>| share.map_or("–".into(), |s| format!("{:.1}%", 100.0 * s));
        let line =
            format!("| {name} | {} |\n", Vec::from_iter(shares.iter().map(cell)).join(" | "));
        self.text += &line;
        self.misses.extend((!is_as_claimed).then_some(line));
    }

    pub fn check(self) {
        println!("\n{}", self.text);
        assert!(self.misses.is_empty(), "out of bounds:\n{}", self.misses.concat());
        let docs = include_str!("../../../../docs/statistics.md");
        assert!(docs.contains(&self.text), "docs/statistics.md lacks this table:\n{}", self.text);
    }
}
