use sealbench_plugin::{Finding, Item};

/// A text that a setting gives, or else a field of the item.
pub struct Source {
    pub setting: &'static str,
    pub field: &'static str,
}

pub const PROMPT: Source = Source { setting: "prompt", field: "input" };

impl Source {
    pub fn text(&self, given: Option<&str>, item: &Item) -> Result<String, Finding> {
        let Self { setting, field } = self;
        let number = || Some(item.fields.get(*field)?.as_number()?.to_string());
        let text = given.or_else(|| item.text(field)).map(String::from).or_else(number);
        text.filter(|text| !text.trim().is_empty()).ok_or_else(|| {
            let fields = Vec::from_iter(item.fields.keys().map(String::as_str)).join(", ");
            let message = match given {
                Some(_) => format!("the {setting} is empty"),
                None => format!("there is no `{setting}`, and no text in a field `{field}`"),
            };
            Finding::problem(message).hint(format!(
                "set {setting} = \"{{{{ FIELD }}}}\" under [scenario]; the item's fields are: {fields}"
            ))
        })
    }
}
